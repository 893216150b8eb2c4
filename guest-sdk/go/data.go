package tickcell

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
)

// Data is the job's stored map, overlaid by the data of this firing. Values are whatever
// encoding/json takes. A number that is read into an "any" is a [json.Number], to keep all its bits.
//
// Changes are stored when the run succeeds, or at a checkpoint. A change to an overlaid key lasts
// only for the run.
type Data struct{ host host }

// Get returns a key's value, or the fallback if there is none.
func Get[T any](data Data, key string, fallback T) (T, error) {
	text := data.host.get(key)
	if isNull(text) {
		return fallback, nil
	}
	var value T
	if err := decode(text, &value); err != nil {
		return fallback, Errorf("job data key %q: %w", key, err)
	}
	return value, nil
}

// Load reads all keys into a struct or a map.
func (d Data) Load(into any) error { return decodeEntries("job data", d.host.all(), into) }

// Set changes a key. A value of nil removes it.
func (d Data) Set(key string, value any) error {
	text, err := encode(value)
	if err == nil {
		err = d.host.set(key, text)
	}
	if err != nil {
		return Errorf("job data key %q: %w", key, err)
	}
	return nil
}

// Save sets each key of a struct or a map, and leaves the others.
func (d Data) Save(from any) error {
	changes, err := encodeEntries(from)
	if err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(changes)) {
		if err := d.Set(key, changes[key]); err != nil {
			return err
		}
	}
	return nil
}

// Delete removes a key, if it is there.
func (d Data) Delete(key string) { _ = d.host.set(key, nil) }

// Checkpoint stores the changes so far. They stay, however the run ends.
func (d Data) Checkpoint() error { return d.host.checkpoint() }

type entries = map[string]json.RawMessage

func isNull(text json.RawMessage) bool { return text == nil || string(text) == "null" }

func encode(value any) (json.RawMessage, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	// Escapes would count against the limits on size.
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSpace(text.Bytes()), err
}

func decode(text json.RawMessage, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode(into)
}

func encodeEntries(from any) (entries, error) {
	text, err := encode(from)
	if err != nil {
		return nil, Errorf("job data: %w", err)
	}
	result := entries{}
	if !isNull(text) && decode(text, &result) != nil {
		return nil, Errorf("job data must be a struct, a map or nil, not %T", from)
	}
	return result, nil
}

func decodeEntries(what string, from entries, into any) error {
	text, err := encode(from)
	if err == nil {
		err = decode(text, into)
	}
	if err != nil {
		return Errorf("%s: %w", what, err)
	}
	return nil
}
