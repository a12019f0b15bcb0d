package gateway

import (
	"bytes"
	"encoding/binary"
	"testing"

	"pgregory.net/rapid"
)

func FuzzPing(f *testing.F) {
	f.Add([]byte{0x45, 0, 0, 28, 0, 0, 0, 0, 64, 1, 0, 0, 10, 211, 0, 2, 10, 212, 0, 1, 8, 0, 0, 0, 0, 0, 0, 0})
	f.Add(append(append([]byte{0x60, 0, 0, 0, 0, 1, 58, 64}, make([]byte, 32)...), 128))
	f.Fuzz(func(t *testing.T, packet []byte) {
		if from, to, payload := parsePing(packet); payload != nil && (from.Len() != to.Len() || !bytes.Contains(packet, payload)) {
			t.Errorf("got %v, %v, %x", from, to, payload)
		}
	})
}

func TestOnlyAWholeEchoRequestIsAPing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		kind := rapid.SampledFrom([]byte{0, 3, 8}).Draw(t, "kind")
		message := append([]byte{kind}, rapid.SliceOf(rapid.Byte()).Draw(t, "rest")...)
		packet := append([]byte{0x45, 0, 0, 0, 0, 0, 0, 0, 64, 1, 0, 0, 10, 211, 0, 2, 10, 212, 0, 1}, message...)
		binary.BigEndian.PutUint16(packet[2:], uint16(len(packet)))
		if _, _, got := parsePing(packet); bytes.Equal(got, message) != (kind == 8) {
			t.Fatalf("got %x", got)
		}
		if _, _, got := parsePing(packet[:rapid.IntRange(0, len(packet)-1).Draw(t, "cut")]); got != nil {
			t.Fatalf("a part gave %x", got)
		}
	})
}
