package gvisor

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"sync"

	"golang.org/x/sys/unix"
	"gvisor.dev/gvisor/pkg/control/client"
	"gvisor.dev/gvisor/pkg/log"
	"gvisor.dev/gvisor/runsc/boot/sentryapi"
	"gvisor.dev/gvisor/runsc/config"
	"gvisor.dev/gvisor/runsc/container"

	"belljar/internal/guest/agent"
	"belljar/internal/headroom"
	"belljar/internal/sandbox"
	"belljar/internal/sandbox/gvisor/spawn"
	"belljar/internal/sandbox/gvisor/wait"
	"belljar/internal/scratch"
)

// keep starts one sandbox, and destroys it when the caller closes the control socket or dies.
func keep() error {
	// The sentry and the gofer are killed when the thread that started them ends.
	runtime.LockOSThread()
	log.SetTarget(log.GoogleEmitter{Writer: &log.Writer{Next: io.Discard}})
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, unix.SIGTERM, unix.SIGINT, unix.SIGHUP)
	unix.Umask(0o022)
	headroom.Yield("self")

	control := os.NewFile(spawn.ControlFD, "control")
	var o order
	if err := json.NewDecoder(control).Decode(&o); err != nil {
		return nil //nolint:nilerr // The caller left before it asked for anything.
	}
	for _, fd := range unused(o.Spec) {
		_ = unix.Close(fd)
	}
	var result outcome
	answer := func(err error) {
		if err != nil {
			result.Error = err.Error()
		}
		_ = json.NewEncoder(control).Encode(result) // If the caller has left, the read below ends too.
	}
	dir, err := scratch.New(o.Scratch)
	if err != nil {
		answer(err)
		return nil
	}
	b := bundle(dir.Path)
	c, err := boot(b, o)
	if err != nil {
		err = fmt.Errorf("%w%s", err, b.complaint())
	} else {
		result.Socket = c.Sandbox.ControlSocketPath
	}
	answer(err)
	if err == nil {
		go func() {
			_, _ = io.Copy(io.Discard, control)
			stop <- unix.SIGHUP
		}()
		scratch.Sweep(filepath.Dir(dir.Path))
		children := []int{c.Sandbox.Pid.Load(), c.GoferPid.Load()}
		if o.Lasting && len(stop) == 0 {
			// It returns only if it fails, and then we do the waiting ourselves.
			wait.Become(spawn.ControlFD, dir.Path, dir.Lock, children...)
		}
		<-stop
		// Destroy would kill the gofer only once the sentry is gone, and each takes milliseconds to
		// go. Nobody has reaped them, so these numbers are still theirs.
		for _, pid := range children {
			if pid > 0 {
				_ = unix.Kill(pid, unix.SIGKILL)
			}
		}
	}
	if c == nil {
		return dir.Remove()
	}
	var skeleton sync.WaitGroup
	skeleton.Go(func() { _ = os.RemoveAll(b.path("root")) }) // Whatever is left goes with the folder.
	err = c.Destroy()
	skeleton.Wait()
	return errors.Join(err, dir.Remove())
}

func boot(b bundle, o order) (*container.Container, error) {
	conf, spec, err := b.prepare(o)
	if err != nil {
		return nil, err
	}
	// gVisor hands our standard streams to the guest, which has no business with the caller's.
	stderr := os.Stderr
	defer func() { os.Stderr = stderr }()
	quiet, stdio, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer quiet.Close()
	defer stdio.Close()
	os.Stdin, os.Stdout, os.Stderr = quiet, stdio, stdio

	registerMonitor(os.NewFile(spawn.MonitorFD, "monitor"))
	passed := spawn.Files{
		agent.InputFD:  os.NewFile(spawn.AgentInFD, "agent input"),
		agent.OutputFD: os.NewFile(spawn.AgentOutFD, "agent output"),
	}
	if o.Direct {
		passed[agent.DirectInputFD], passed[agent.DirectOutputFD] = os.NewFile(spawn.DirectInFD, "input"), os.NewFile(spawn.DirectOutFD, "output")
	}
	defer passed.Close()
	c, err := container.New(conf, container.Args{
		ID: containerID(b, o.Mounts), Spec: spec, BundleDir: string(b),
		PassFiles: passed,
		// Attached children die with the thread that started them, and so would at our exec. The
		// others are ended by their monitor, should we and the caller both be killed.
		Attached: !o.Lasting,
	})
	if err != nil {
		return nil, err
	}
	if o.Network || o.Blank {
		if err := describeNetwork(c, o); err != nil {
			return c, fmt.Errorf("attaching the network: %w", err)
		}
		// The sentry has booted with no network of the host's. This changes only our own copy of
		// the settings, so that Start does not replace the links that we have just described.
		conf.Network = config.NetworkHost
	}
	if o.Blank {
		return c, nil
	}
	return c, c.Start(conf)
}

func describeNetwork(c *container.Container, o order) error {
	args := sentryapi.CreateLinksAndRoutesArgs{
		LoopbackLinks: []sentryapi.LoopbackLink{sentryapi.DefaultLoopbackLink}, IsRestore: o.Blank,
	}
	if o.Network {
		nic := os.NewFile(spawn.NICFD, "nic")
		defer nic.Close()
		if err := attachNIC(&args, nic); err != nil {
			return err
		}
	}
	return call(c.Sandbox.ControlSocketPath, sentryapi.ContMgrSetNetworkArgs, &args, nil)
}

// attachNIC gives the guest a link whose other end is the caller's socket.
func attachNIC(args *sentryapi.CreateLinksAndRoutesArgs, nic *os.File) error {
	link := sentryapi.FDBasedLink{
		Name: "eth0", MTU: sandbox.MTU, IsProxy: true, NumChannels: 1, ProcessorsPerChannel: 1, RXChecksumOffload: true,
	}
	for _, family := range []struct {
		guest, gateway string
		route          *sentryapi.DefaultRoute
	}{
		{sandbox.GuestIPv4, sandbox.GatewayIPv4, &args.Defaultv4Gateway},
		{sandbox.GuestIPv6, sandbox.GatewayIPv6, &args.Defaultv6Gateway},
	} {
		ip, subnet, err := net.ParseCIDR(family.guest)
		if err != nil {
			return err
		}
		prefix, bits := subnet.Mask.Size()
		link.Addresses = append(link.Addresses, sentryapi.IPWithPrefix{Address: ip, PrefixLen: prefix})
		link.Routes = append(link.Routes, sentryapi.Route{Destination: *subnet})
		everywhere := net.IPNet{IP: make(net.IP, bits/8), Mask: net.CIDRMask(0, bits)}
		*family.route = sentryapi.DefaultRoute{
			Name: link.Name, Route: sentryapi.Route{Destination: everywhere, Gateway: net.ParseIP(family.gateway)},
		}
	}
	args.FDBasedLinks, args.Files = []sentryapi.FDBasedLink{link}, []*os.File{nic}
	return nil
}

// call makes one call to a sentry's control socket.
func call(path, method string, args, reply any) error {
	// The socket's own path may be longer than connect allows.
	socket, err := os.OpenFile(path, unix.O_PATH, 0)
	if err != nil {
		return err
	}
	defer socket.Close()
	conn, err := client.ConnectTo(fmt.Sprintf("/proc/self/fd/%d", socket.Fd()))
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Call(method, args, reply)
}
