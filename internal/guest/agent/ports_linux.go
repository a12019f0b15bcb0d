package agent

import (
	"context"
	"io"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// listeningPorts reads the kernel's tables of TCP sockets.
func listeningPorts() []int {
	const listening = "0A"
	var ports []int
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		data, _ := os.ReadFile(table) // A missing table has no sockets.
		for line := range strings.Lines(string(data)) {
			if fields := strings.Fields(line); len(fields) > 3 && fields[3] == listening {
				_, hex, _ := strings.Cut(fields[1], ":")
				if port, err := strconv.ParseUint(hex, 16, 16); err == nil {
					ports = append(ports, int(port))
				}
			}
		}
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}

func dial(port int) (conn *net.TCPConn, err error) {
	for _, ip := range []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback} {
		if conn, err = net.DialTCP("tcp", nil, &net.TCPAddr{IP: ip, Port: port}); err == nil {
			break
		}
	}
	return conn, err
}

// deliveryLimit is how long a program may take to read what the host sent before it left.
const deliveryLimit = 30 * time.Second

func splice(stream *call, conn *net.TCPConn) {
	defer conn.Close()
	defer context.AfterFunc(stream.ctx, func() {
		_ = conn.SetReadDeadline(time.Now())
		_ = conn.SetWriteDeadline(time.Now().Add(deliveryLimit))
	})()
	delivered := make(chan struct{})
	go func() {
		defer close(delivered)
		_, _ = io.Copy(conn, stream)
		_ = conn.CloseWrite()
		// A host that writes to a program that has gone must not wait for room for ever.
		_, _ = io.Copy(io.Discard, stream)
	}()
	_, _ = io.Copy(stream, conn)
	// The program may have closed only its own direction.
	_ = stream.Stream.Close()
	<-delivered
}
