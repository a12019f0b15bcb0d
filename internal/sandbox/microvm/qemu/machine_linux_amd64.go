package qemu

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"belljar/internal/headroom"
)

// Machine is a running QEMU. It ends with this process, however that ends.
type Machine struct {
	config  Config
	process *os.Process
	monitor *monitor
	ports   map[string]io.ReadWriteCloser
	frames  *os.File
	// state is a file in memory, where QEMU saves its devices.
	state *os.File
	// base is what a copy's memory began as.
	base *os.File

	console, complaints tail
	ours                []*os.File
	readers             sync.WaitGroup
	done                chan struct{}
	exit                syscall.WaitStatus
	closing             sync.Once
}

// Start returns once the guest's processors run.
func (p Program) Start(ctx context.Context, config Config) (*Machine, error) {
	m := &Machine{config: config, ports: map[string]io.ReadWriteCloser{}, done: make(chan struct{})}
	if err := m.launch(p); err != nil {
		closeAll(m.ours)
		return nil, fmt.Errorf("starting QEMU: %w", err)
	}
	err := m.monitor.call(ctx, "qmp_capabilities", nil, nil)
	if err == nil && config.SavedMemory != nil {
		err = m.monitor.awaitRunning(ctx)
	}
	if err != nil {
		return nil, m.Abandon(err)
	}
	return m, nil
}

func closeAll(files []*os.File) {
	for _, f := range files {
		_ = f.Close()
	}
}

func (m *Machine) launch(p Program) error {
	var failed error
	var lent []*os.File
	defer func() { closeAll(lent) }()
	lend := func(f *os.File, err error) *os.File {
		lent, failed = append(lent, f), cmp.Or(failed, err)
		return f
	}
	keep := func(f *os.File, err error) *os.File {
		m.ours, failed = append(m.ours, f), cmp.Or(failed, err)
		return f
	}
	pair := func() (*os.File, *os.File) {
		near, far, err := socketPair()
		return keep(near, err), lend(far, err)
	}
	var t theirs
	var output, console, monitor *os.File
	output, t.output = pair()
	console, t.console = pair()
	monitor, t.monitor = pair()
	for _, name := range m.config.Ports {
		near, far := pair()
		m.ports[name], t.ports = port{near}, append(t.ports, far)
	}
	if m.config.MAC != "" {
		m.frames, t.nic = pair()
	}
	if t.input = m.config.SavedMemory; t.input != nil {
		m.base = keep(duplicate(t.input))
	} else {
		t.input, t.kernel, t.initramfs = lend(os.Open(os.DevNull)), lend(os.Open(m.config.Kernel)), lend(os.Open(m.config.Initramfs))
	}
	m.state = keep(stateFile())
	if failed != nil {
		return failed
	}
	started := make(chan error)
	go m.run(p.command(m.config, t, m.state), started)
	if err := <-started; err != nil {
		return err
	}
	m.monitor = newMonitor(monitor)
	m.readers.Go(m.monitor.read)
	m.readers.Go(func() { m.console.follow(console) })
	m.readers.Go(func() { m.complaints.follow(output) })
	return nil
}

// run keeps its thread for as long as QEMU lives: the parent-death signal comes when the thread that forked ends.
func (m *Machine) run(c *command, started chan<- error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var err error
	if m.process, err = c.start(true); err != nil {
		m.process, err = c.start(false)
	}
	if started <- err; err == nil {
		if state, err := m.process.Wait(); err == nil {
			m.exit = state.Sys().(syscall.WaitStatus)
		}
		close(m.done)
	}
}

func (c *command) start(namespaces bool) (*os.Process, error) {
	// In a session of its own, it has no terminal, and gets no signal that is meant for us.
	attr := &syscall.SysProcAttr{Setsid: true}
	if c.cell.Empty = namespaces; namespaces {
		attr.Cloneflags = unix.CLONE_NEWNS | unix.CLONE_NEWNET | unix.CLONE_NEWPID | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS
		if uid, gid := os.Geteuid(), os.Getegid(); uid != 0 {
			attr.Cloneflags |= unix.CLONE_NEWUSER
			attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
			attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
			attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN}
		}
	}
	process, err := os.StartProcess("/proc/self/exe", c.cell.Args(c.argv),
		&os.ProcAttr{Dir: "/", Env: []string{"GOMAXPROCS=1"}, Files: c.files, Sys: attr})
	if err == nil {
		headroom.Yield(strconv.Itoa(process.Pid))
	}
	return process, err
}

func socketPair() (near, far *os.File, err error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	_ = unix.SetNonblock(pair[0], true)
	return os.NewFile(uintptr(pair[0]), "microvm"), os.NewFile(uintptr(pair[1]), "host"), nil
}

func duplicate(f *os.File) (*os.File, error) {
	fd, err := unix.FcntlInt(f.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("dup", err)
	}
	return os.NewFile(uintptr(fd), f.Name()), nil
}

// Port is the host's end of the serial port of that name.
func (m *Machine) Port(name string) io.ReadWriteCloser { return m.ports[name] }

// NIC carries one Ethernet frame for each read or write. It is nil without Hardware.MAC.
func (m *Machine) NIC() io.ReadWriteCloser {
	if m.frames == nil {
		return nil
	}
	return newFrames(port{m.frames})
}

// PID is QEMU's.
func (m *Machine) PID() int { return m.process.Pid }

// Done is closed once QEMU has ended.
func (m *Machine) Done() <-chan struct{} { return m.done }

// Run lets the guest's processors go on, or stops them.
func (m *Machine) Run(ctx context.Context, on bool) error {
	if on {
		return m.monitor.call(ctx, "cont", nil, nil)
	}
	return m.monitor.call(ctx, "stop", nil, nil)
}

// Kill ends QEMU, and leaves what it had written to be read.
func (m *Machine) Kill() {
	_ = m.process.Kill() // It may have ended.
	<-m.done
}

// Close returns once nothing of the machine is left.
func (m *Machine) Close() {
	m.closing.Do(func() {
		m.Kill()
		m.readers.Wait()
		closeAll(m.ours)
	})
}

// Abandon closes a machine that has failed, and adds its last words to the error.
func (m *Machine) Abandon(err error) error {
	m.Close()
	if errors.Is(err, context.Canceled) {
		return err
	}
	if m.exit.Signaled() && m.exit.Signal() != unix.SIGKILL {
		err = fmt.Errorf("%w; QEMU was ended by %s", err, unix.SignalName(m.exit.Signal()))
	}
	if said := m.complaints.String(); said != "" {
		err = fmt.Errorf("%w; QEMU said: %s", err, said)
	}
	if said := m.console.String(); said != "" {
		err = fmt.Errorf("%w; the guest's console ends: %s", err, said)
	}
	return err
}
