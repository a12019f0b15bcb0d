package e2e

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// strace cannot follow gVisor, which needs ptrace for itself. So this test runs in a network
// namespace of its own, where every address is local, and reads every packet that anything sends.
func TestASealedRunConnectsOnlyToTheRegistry(t *testing.T) {
	if os.Getenv(isolatedVariable) == "" {
		t.Parallel()
		runIsolated(t)
		return
	}
	routeEverythingToLoopback(t)
	stop := capture(t)
	m := newMachine(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	port := listener.Addr().(*net.TCPAddr).Port
	m.registry.publishNPM(files{"package.json": manifest("helper")})
	m.registry.publishNPM(nodeServer(fixture("outward.js"), object{"dependencies": object{"helper": "*"}}).with(files{"port.json": strconv.Itoa(port)}))

	// belljar must not inherit what let us set up the namespace. That is a property of a thread.
	runtime.LockOSThread()
	must(t, unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0))
	v := m.vet("npm:sample-mcp")
	v.allWorked()
	equal(t, "answers", []string{v.answer("https"), v.answer("ipv4"), v.answer("ipv6"), v.answer("loopback")},
		[]string{"200", "connected", "connected", "ECONNREFUSED"})

	// The check can fail: it must see the registry, and the test's own tries at the listener and at a far address.
	controls := []string{"tcp " + listener.Addr().String(), "udp [fd0b:e11a::98]:9"}
	control, err := net.Dial("tcp", listener.Addr().String())
	must(t, err)
	defer control.Close()
	sendDatagram(t, "[fd0b:e11a::98]:9", "control")
	seen := stop()
	for _, flow := range controls {
		equal(t, "packets that opened "+flow, seen[flow], 1)
	}
	equal(t, "connections of the host's", slices.Sorted(maps.Keys(seen)), sorted(append(controls, "tcp "+m.registry.Listener.Addr().String())))
}

const isolatedVariable = "BELLJAR_E2E_ISOLATED"

// runIsolated runs the test again, as the same user, in a new network namespace.
func runIsolated(t *testing.T) {
	again := exec.CommandContext(t.Context(), "/proc/self/exe", "-test.v", "-test.run=^"+t.Name()+"$")
	again.Env = append(os.Environ(), isolatedVariable+"=1", "BELLJAR_E2E_BINARY="+suite.binary)
	again.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNET}
	if uid, gid := os.Geteuid(), os.Getegid(); uid != 0 {
		again.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  unix.CLONE_NEWNET | unix.CLONE_NEWUSER,
			UidMappings: []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}},
			AmbientCaps: []uintptr{unix.CAP_NET_ADMIN, unix.CAP_NET_RAW},
		}
	}
	if out, err := again.CombinedOutput(); err != nil || !bytes.Contains(out, []byte("--- PASS: "+t.Name())) {
		t.Fatalf("in a network namespace: %v\n%s", err, out)
	}
}

// routeEverythingToLoopback makes an attempt on any address a packet, where it would be a silent error.
func routeEverythingToLoopback(t *testing.T) {
	links, err := netlink.LinkList()
	must(t, err)
	for _, link := range links {
		if link.Attrs().Flags&net.FlagUp != 0 {
			t.Fatalf("%s is up, so this is no new namespace; unset $%s", link.Attrs().Name, isolatedVariable)
		}
	}
	loopback, err := netlink.LinkByName("lo")
	must(t, err)
	must(t, netlink.LinkSetUp(loopback))
	for _, size := range []int{net.IPv4len, net.IPv6len} {
		must(t, netlink.RouteAdd(&netlink.Route{
			LinkIndex: loopback.Attrs().Index, Dst: &net.IPNet{IP: make(net.IP, size), Mask: make(net.IPMask, size)},
			Table: unix.RT_TABLE_LOCAL, Type: unix.RTN_LOCAL, Scope: unix.RT_SCOPE_HOST,
		}))
	}
}

func sendDatagram(t *testing.T, address, text string) {
	conn, err := net.Dial("udp", address)
	must(t, err)
	defer conn.Close()
	_, err = conn.Write([]byte(text))
	must(t, err)
}

// capture counts, by destination, the packets that open a connection or need none, until stop is called.
func capture(t *testing.T) (stop func() map[string]int) {
	everyProtocol := binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, unix.ETH_P_ALL))
	fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, int(everyProtocol))
	must(t, err)
	must(t, unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUF, 8<<20))
	must(t, unix.SetsockoptInt(fd, unix.SOL_PACKET, unix.PACKET_IGNORE_OUTGOING, 1)) // Loopback shows each packet twice.
	tap := os.NewFile(uintptr(fd), "capture")
	t.Cleanup(func() { _ = tap.Close() })

	const last = "10.211.0.98:9"
	seen, done := map[string]int{}, make(chan error, 1)
	go func() {
		for packet := make([]byte, 128); ; {
			_, err := tap.Read(packet)
			if flow := opens(packet); err != nil || flow == "udp "+last {
				done <- err
				return
			} else if flow != "" {
				seen[flow]++
			}
		}
	}()
	return func() map[string]int {
		must(t, tap.SetReadDeadline(time.Now().Add(patience)))
		sendDatagram(t, last, "the end")
		must(t, <-done)
		stats, err := unix.GetsockoptTpacketStats(fd, unix.SOL_PACKET, unix.PACKET_STATISTICS)
		must(t, err)
		equal(t, "packets that the capture missed", stats.Drops, 0)
		return seen
	}
}

// opens describes an IP packet, unless it only answers another.
func opens(packet []byte) string {
	protocol, to, rest := packet[6], netip.AddrFrom16([16]byte(packet[24:40])), packet[40:]
	if packet[0]>>4 == 4 {
		protocol, to, rest = packet[9], netip.AddrFrom4([4]byte(packet[16:20])), packet[packet[0]&0xf*4:]
	}
	const syn, ack, unreachable4, unreachable6 = 0x02, 0x10, 3, 1
	address := netip.AddrPortFrom(to, binary.BigEndian.Uint16(rest[2:])).String()
	switch {
	case protocol == unix.IPPROTO_TCP && rest[13]&(syn|ack) == syn:
		return "tcp " + address
	case protocol == unix.IPPROTO_UDP:
		return "udp " + address
	case protocol == unix.IPPROTO_TCP, protocol == unix.IPPROTO_ICMP && rest[0] == unreachable4, protocol == unix.IPPROTO_ICMPV6 && rest[0] == unreachable6:
		return ""
	}
	return fmt.Sprint("protocol ", protocol, " to ", to)
}
