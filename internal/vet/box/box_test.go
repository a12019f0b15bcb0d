package box

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"testing"

	"belljar/internal/gateway"
	"belljar/internal/sandbox"
)

// fake is a runtime and its one instance, whose channels lead nowhere.
type fake struct {
	sandbox.Runtime
	sandbox.Instance
	ends      []net.Conn
	destroyed chan struct{}
}

var errLeftOver = errors.New("something is left")

func (f *fake) Start(_ context.Context, spec sandbox.Spec) (sandbox.Instance, error) {
	if !spec.Network {
		return nil, errors.New("there is no NIC")
	}
	return f, nil
}

func (f *fake) Agent() io.ReadWriteCloser { return f.NIC() }

func (f *fake) NIC() io.ReadWriteCloser {
	near, far := net.Pipe()
	f.ends = append(f.ends, far)
	return near
}

func (f *fake) Destroy() error {
	for _, end := range f.ends {
		_ = end.Close()
	}
	close(f.destroyed) // A second call panics.
	return errLeftOver
}

func TestABoxEndsOnceWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	runtime := &fake{destroyed: make(chan struct{})}
	b, err := Start(ctx, runtime, sandbox.Spec{}, gateway.Sealed{})
	if cancel(); err != nil {
		t.Fatal(err)
	}
	<-runtime.destroyed
	if err := b.Close(); !errors.Is(err, errLeftOver) {
		t.Errorf("got %v", err)
	}
}

func TestOutputKeepsBothEnds(t *testing.T) {
	for _, size := range []int{0, keptOutput, 2 * keptOutput, 100 * keptOutput} {
		for _, chunk := range []int{100, 1 << 30} {
			var o Output
			whole := "first" + strings.Repeat(".", size) + "last"
			for rest := whole; rest != ""; rest = rest[min(chunk, len(rest)):] {
				_, _ = io.WriteString(&o, rest[:min(chunk, len(rest))])
			}
			got := o.String()
			if !strings.HasPrefix(got, "first") || !strings.HasSuffix(got, "last") || len(got) > 3*keptOutput || len(whole) <= 3*keptOutput && got != whole {
				t.Errorf("%d bytes in writes of %d: kept %d", size, chunk, len(got))
			}
		}
	}
}
