package tickcell_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"
	"time"

	"tickcell"
)

func TestAFailureKeepsOnlyWhatWasCheckpointed(t *testing.T) {
	host := &tickcell.TestHost{Data: map[string]any{"gone": true}}
	_, err := tickcell.Run(host, func(job *tickcell.Job) (any, error) {
		job.Data.Delete("gone")
		return nil, errors.Join(job.Data.Set("big", 1<<53+1), job.Data.Checkpoint(), job.Data.Set("lost", 1), io.EOF)
	})
	if want := map[string]any{"big": json.Number("9007199254740993")}; err == nil || !reflect.DeepEqual(host.Data, want) {
		t.Fatal(host.Data, err)
	}
}

func TestAValueOfTheWrongTypeNamesItsKey(t *testing.T) {
	host := &tickcell.TestHost{Data: map[string]any{"count": "many"}}
	_, err := tickcell.Run(host, func(job *tickcell.Job) (int, error) { return tickcell.Get(job.Data, "count", 0) })
	if err == nil || !strings.Contains(err.Error(), `"count"`) {
		t.Fatal(err)
	}
}

func origin() error { return tickcell.Errorf("first: %w", io.EOF) }

func TestTheStackAndTheInstructionSurviveWrapping(t *testing.T) {
	err := tickcell.Errorf("third: %w", fmt.Errorf("second: %w", tickcell.RetryAfter(origin(), time.Minute)))
	details, _ := errors.AsType[*tickcell.Error](err)
	if details.Instruction != tickcell.AskRetryAfter || details.Delay != time.Minute ||
		!strings.Contains(details.Stack(), ".origin ") || !errors.Is(err, io.EOF) {
		t.Fatal(details.Instruction, details.Delay, details.Stack())
	}
	if tickcell.NoRetry(nil) != nil {
		t.Fatal("an instruction made an error of nil")
	}
}
