package guest

import (
	"bytes"
	"io"
	"slices"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"
)

// chopped hands out at most size bytes for each read.
type chopped struct {
	io.Reader
	size int
}

func (c chopped) Read(p []byte) (int, error) { return c.Reader.Read(p[:min(len(p), c.size)]) }

// restart plays a restore that found these bytes on their way in and out. It returns what the new session reads.
func restart(staleIn, staleOut []byte, readSize int) ([]byte, error) {
	in, toAgent := io.Pipe()
	fromAgent, out := io.Pipe()
	boot := "original"
	line := NewLine(chopped{io.MultiReader(bytes.NewReader(staleIn), in), readSize}, out, func() string { return boot })
	boot = "copy"
	old := line.Session()
	go old.Write(staleOut)
	go func() {
		// A real pipe takes a hello without being read.
		queue := make(chan []byte, 2)
		go func() {
			for data := range queue {
				toAgent.Write(data)
			}
			toAgent.Close()
		}()
		defer close(queue)
		if greet(struct {
			io.Reader
			io.Writer
		}{chopped{fromAgent, readSize}, queued(queue)}) == nil {
			queue <- []byte("afresh")
		}
	}()
	io.Copy(io.Discard, old)
	if !line.Restart() {
		return nil, ErrGone
	}
	return io.ReadAll(line.Session())
}

type queued chan []byte

func (q queued) Write(p []byte) (int, error) {
	q <- slices.Clone(p)
	return len(p), nil
}

func TestASessionStartsAfreshFromAnyByte(t *testing.T) {
	stale := rapid.OneOf(rapid.SliceOf(rapid.Byte()), rapid.SliceOfN(rapid.ByteRange(helloZero, helloZero+1), 0, 300))
	rapid.Check(t, func(t *rapid.T) {
		got, err := restart(stale.Draw(t, "in"), stale.Draw(t, "out"), rapid.IntRange(1, 400).Draw(t, "read"))
		if string(got) != "afresh" || err != nil {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}

func FuzzRestart(f *testing.F) {
	f.Add(bytes.Repeat([]byte{helloZero}, 100), []byte("\x00\x00"), uint8(70))
	f.Fuzz(func(t *testing.T, in, out []byte, size uint8) {
		if got, err := restart(in, out, int(size)+1); string(got) != "afresh" || err != nil {
			t.Errorf("got %q, %v", got, err)
		}
	})
}

func TestAHelloIsDataUntilARestore(t *testing.T) {
	hello := bytes.Repeat([]byte{helloZero}, helloSize)
	line := NewLine(bytes.NewReader(hello), io.Discard, func() string { return "original" })
	if err := iotest.TestReader(line.Session(), hello); err != nil || line.Restart() {
		t.Errorf("the session was ended: %v", err)
	}
}
