package gvisor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	"gvisor.dev/gvisor/pkg/cleanup"
	"gvisor.dev/gvisor/runsc/config"

	"belljar/internal/guest"
	"belljar/internal/sandbox"
)

// The keeper's descriptors.
const (
	agentInFD = 3 + iota
	agentOutFD
	monitorFD
	nicFD
	directInFD
	directOutFD
	// controlFD is high on purpose. Every process below inherits a descriptor table of this size,
	// and is spared the 10 ms that the kernel takes to grow the table of a threaded process.
	controlFD = 600
)

// order is what the keeper is told; it answers with an outcome.
type order struct {
	sandbox.Spec
	Scratch string
	// Blank leaves the sentry waiting for a snapshot.
	Blank bool
}

type outcome struct {
	Error string
	// Socket is where the sentry takes calls.
	Socket string
}

type instance struct {
	*monitorClient
	// frozen belongs to whoever has the floor.
	frozen  bool
	agent   guest.Pipes
	nic     *os.File
	direct  guest.Pipes
	socket  string
	destroy func() error
}

func (i *instance) Agent() io.ReadWriteCloser { return i.agent }
func (i *instance) Done() <-chan struct{}     { return i.gone }
func (i *instance) Destroy() error            { return i.destroy() }

func (i *instance) Direct() (io.WriteCloser, io.Reader) {
	return i.direct.WriteCloser, i.direct.ReadCloser
}

func (i *instance) NIC() io.ReadWriteCloser {
	if i.nic == nil {
		return nil
	}
	return i.nic
}

// Start boots a sandbox.
func (r Runtime) Start(ctx context.Context, spec sandbox.Spec) (sandbox.Instance, error) {
	i, err := create(ctx, order{Spec: spec, Scratch: r.Scratch})
	if err != nil {
		return nil, err
	}
	return i, nil
}

func create(ctx context.Context, o order) (*instance, error) {
	spec := o.Spec
	if config.CgoEnabled {
		return nil, fmt.Errorf("%w: this binary was built with cgo, which weakens gVisor's own confinement; "+
			"build it with `CGO_ENABLED=0 go build ./cmd/belljar`", sandbox.ErrUnavailable)
	}
	ours, theirs, err := channels(spec)
	if err != nil {
		return nil, err
	}
	undo := cleanup.Make(func() { closeAll(ours) })
	defer undo.Clean()
	keeper, err := startKeeper(theirs, spec.Limits.CPUs)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", sandbox.ErrUnavailable, err)
	}
	i := &instance{
		monitorClient: newMonitorClient(ours[monitorFD], spec.Events),
		agent:         guest.Pipes{ReadCloser: ours[agentOutFD], WriteCloser: ours[agentInFD]},
		nic:           ours[nicFD],
	}
	if spec.Direct {
		i.direct = guest.Pipes{ReadCloser: ours[directOutFD], WriteCloser: ours[directInFD]}
	}
	i.destroy = sync.OnceValue(func() error {
		_ = ours[controlFD].Close()
		err := keeper.Wait()
		// The sentry is gone, so the monitor's reader ends once it has delivered the last event.
		_ = ours[monitorFD].SetReadDeadline(time.Now().Add(time.Second))
		<-i.gone
		closeAll(ours)
		if err != nil {
			return fmt.Errorf("destroying the sandbox: %w: %s", err, keeper.Stderr)
		}
		return nil
	})
	undo.Add(func() { _ = i.destroy() })

	control := ours[controlFD]
	defer context.AfterFunc(ctx, func() { _ = control.SetDeadline(time.Now()) })()
	var result outcome
	err = json.NewEncoder(control).Encode(o)
	if err == nil {
		err = json.NewDecoder(control).Decode(&result)
	}
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil:
		return nil, fmt.Errorf("%w: %w", sandbox.ErrUnavailable, errors.Join(err, i.destroy()))
	case result.Error != "":
		return nil, fmt.Errorf("%w: %s", sandbox.ErrUnavailable, explain(result.Error))
	}
	i.socket = result.Socket
	undo.Release()
	return i, nil
}

// channels makes both ends of everything that joins us to a sandbox, by the keeper's descriptor.
func channels(spec sandbox.Spec) (ours, theirs map[int]*os.File, err error) {
	ours, theirs = map[int]*os.File{}, map[int]*os.File{}
	kinds := map[int]int{monitorFD: unix.SOCK_STREAM, controlFD: unix.SOCK_STREAM}
	if spec.Network {
		kinds[nicFD] = unix.SOCK_SEQPACKET
	}
	var errs [4]error
	theirs[agentInFD], ours[agentInFD], errs[0] = os.Pipe()
	ours[agentOutFD], theirs[agentOutFD], errs[1] = os.Pipe()
	if spec.Direct {
		theirs[directInFD], ours[directInFD], errs[2] = os.Pipe()
		ours[directOutFD], theirs[directOutFD], errs[3] = os.Pipe()
	}
	err = errors.Join(errs[:]...)
	for fd, kind := range kinds {
		if err == nil {
			ours[fd], theirs[fd], err = socketPair(kind)
		}
	}
	if err != nil {
		closeAll(ours)
		closeAll(theirs)
	}
	return ours, theirs, err
}

func socketPair(kind int) (ours, theirs *os.File, err error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, kind|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	for _, fd := range pair {
		// A full buffer drops packets. Only root may pass the system's cap.
		if unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_SNDBUFFORCE, 4<<20) != nil {
			_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_SNDBUF, 4<<20)
		}
	}
	_ = unix.SetNonblock(pair[0], true)
	return os.NewFile(uintptr(pair[0]), "sandbox"), os.NewFile(uintptr(pair[1]), "caller"), nil
}

func closeAll(files map[int]*os.File) {
	for _, f := range files {
		_ = f.Close()
	}
}

func startKeeper(files map[int]*os.File, cpus int) (*exec.Cmd, error) {
	defer closeAll(files)
	keeper := &exec.Cmd{
		Path: "/proc/self/exe",
		Args: []string{keeperName},
		Dir:  "/",
		// The caller's variables hold its credentials.
		Env:        []string{"TMPDIR=" + os.Getenv("TMPDIR"), "GOGC=400"},
		Stderr:     &strings.Builder{},
		WaitDelay:  time.Second,
		ExtraFiles: make([]*os.File, controlFD-2),
		// In a session of its own, it is not ended along with the caller's group.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	for fd, f := range files {
		keeper.ExtraFiles[fd-3] = f
	}
	return keeper, onCPUs(cpus, keeper.Start)
}
