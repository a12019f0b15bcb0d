package bounded

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"
)

func TestAnyTextIsReadWholeUpToTheLimit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		data := make([]byte, random.IntN(40_000))
		for i := range data {
			data[i] = `{[,"a`[random.IntN(5)]
		}
		var scale Scale
		got, err := ReadAll(scale.JSON(iotest.HalfReader(iotest.DataErrReader(bytes.NewReader(data)))), len(data))
		if err != nil || !bytes.Equal(got, data) || scale.weight.Load() != Weigh(data) {
			t.Fatalf("of %d bytes that weigh %d, %d came and weigh %d: %v", len(data), Weigh(data), len(got), scale.weight.Load(), err)
		}
		if _, err := ReadAll(bytes.NewReader(data), len(data)-1); !errors.Is(err, ErrTooLarge) {
			t.Fatalf("one byte too many gave %v", err)
		}
	}
}

func TestACutTextIsNotTakenForAWholeOne(t *testing.T) {
	if _, err := ReadAll(iotest.ErrReader(io.ErrUnexpectedEOF), 1); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %v", err)
	}
}

func TestManyValuesWeighMoreThanTheirBytes(t *testing.T) {
	for unit, want := range map[string]bool{"{},": true, "0,": true, "[": true, "words ": false} {
		if got := Heavy(bytes.Repeat([]byte(unit), 8<<20/len(unit))); got != want {
			t.Errorf("8 MiB of %q are heavy: %t", unit, got)
		}
	}
}

func TestAnswersShareAScale(t *testing.T) {
	var scale Scale
	for _, want := range []error{nil, ErrTooLarge} {
		if _, err := io.Copy(io.Discard, scale.JSON(strings.NewReader(strings.Repeat("{},", 300_000)))); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}
