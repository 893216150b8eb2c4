package tickcell

import (
	"encoding/json"
	"strconv"
	"strings"
	"time"

	types "tickcell/internal/bindings/tickcell_job_types"
	wit "tickcell/internal/wit/types"
)

// unicode mends a string for the host, which traps on any that is not UTF-8.
func unicode(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

func toTime(micros wit.Option[int64]) time.Time {
	if !micros.IsSome() {
		return time.Time{}
	}
	return time.UnixMicro(micros.Some()).UTC()
}

func toValue(raw json.RawMessage) wit.Option[types.Value] {
	if isNull(raw) {
		return wit.None[types.Value]()
	}
	var text string
	switch raw[0] {
	case 't', 'f':
		return wit.Some(types.MakeValueBoolean(raw[0] == 't'))
	case '"':
		if json.Unmarshal(raw, &text) == nil {
			return wit.Some(types.MakeValueText(text))
		}
	}
	text = unicode(string(raw))
	if integer, err := strconv.ParseInt(text, 10, 64); err == nil {
		return wit.Some(types.MakeValueInteger(integer))
	}
	if float, err := strconv.ParseFloat(text, 64); err == nil && strings.ContainsAny(text, ".eE") {
		return wit.Some(types.MakeValueFloat(float))
	}
	return wit.Some(types.MakeValueJson(text))
}

func fromValue(found wit.Option[types.Value]) json.RawMessage {
	var plain any
	if value := found.Some(); found.IsSome() {
		switch value.Tag() {
		case types.ValueBoolean:
			plain = value.Boolean()
		case types.ValueInteger:
			plain = value.Integer()
		case types.ValueFloat:
			plain = value.Float()
		case types.ValueText:
			plain = value.Text()
		default:
			return json.RawMessage(value.Json())
		}
	}
	// Only a float that is not finite would fail, and the host has none.
	text, _ := encode(plain)
	return text
}

func toEntries(from entries) (list types.Entries) {
	for key, text := range from {
		if value := toValue(text); value.IsSome() {
			list = append(list, wit.Tuple2[string, types.Value]{F0: key, F1: value.Some()})
		}
	}
	return list
}

func fromEntries(list types.Entries) entries {
	result := entries{}
	for _, entry := range list {
		result[entry.F0] = fromValue(wit.Some(entry.F1))
	}
	return result
}
