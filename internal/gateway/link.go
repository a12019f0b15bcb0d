package gateway

import (
	"io"
	"sync"
	"sync/atomic"
	"time"

	"gvisor.dev/gvisor/pkg/buffer"
	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/header"
	"gvisor.dev/gvisor/pkg/tcpip/link/channel"
	"gvisor.dev/gvisor/pkg/tcpip/stack"

	"belljar/internal/sandbox"
)

// link joins the stack to a NIC.
type link struct {
	*channel.Endpoint
	nic     io.ReadWriteCloser
	packets atomic.Uint64
	done    chan struct{}
	// drops, if set, picks the packets that the stack is not to see.
	drops func(packet []byte) bool
	// last is when the latest packet came. It may be read once done is closed.
	last time.Time
}

func newLink(nic io.ReadWriteCloser) *link {
	l := &link{Endpoint: channel.New(0, sandbox.MTU, ""), nic: nic}
	// Nothing corrupts a packet on a socket pair.
	l.LinkEPCapabilities = stack.CapabilityRXChecksumOffload
	return l
}

// receive feeds the stack, showing each packet to tap first, until the NIC closes.
func (l *link) receive(tap func(packet []byte)) {
	l.done = make(chan struct{})
	go func() {
		defer close(l.done)
		for buf := make([]byte, sandbox.MTU); ; {
			n, err := l.nic.Read(buf)
			if err != nil {
				return
			}
			l.packets.Add(1)
			l.last = time.Now()
			protocol := header.IPv4ProtocolNumber
			if header.IPVersion(buf[:n]) == header.IPv6Version {
				protocol = header.IPv6ProtocolNumber
			}
			if tap(buf[:n]); l.drops != nil && l.drops(buf[:n]) {
				continue
			}
			packet := stack.NewPacketBuffer(stack.PacketBufferOptions{Payload: buffer.MakeWithData(buf[:n])})
			l.InjectInbound(protocol, packet)
			packet.DecRef()
		}
	}()
}

// drain waits a moment for the end of a dead guest's packets, and then closes the NIC.
func (l *link) drain() {
	if l.done != nil {
		select {
		case <-l.done:
		case <-time.After(100 * time.Millisecond):
		}
		defer func() {
			<-l.done
			// TCP takes in handshakes and data on goroutines of its own, and cannot be asked if they are idle.
			time.Sleep(lull - time.Since(l.last))
		}()
	}
	_ = l.nic.Close()
}

// cut closes the NIC at once.
func (l *link) cut() {
	_ = l.nic.Close()
	if l.done != nil {
		<-l.done
	}
}

// outgoing holds buffers for all links, so that an idle one keeps none.
var outgoing = sync.Pool{New: func() any { return new([sandbox.MTU]byte) }}

func (l *link) WritePackets(packets stack.PacketBufferList) (int, tcpip.Error) {
	buf := outgoing.Get().(*[sandbox.MTU]byte)
	defer outgoing.Put(buf)
	for _, packet := range packets.AsSlice() {
		whole := buf[:0]
		for _, part := range packet.AsSlices() {
			whole = append(whole, part...)
		}
		l.send(whole)
	}
	return packets.Len(), nil
}

func (l *link) send(packet []byte) {
	l.packets.Add(1)
	_, _ = l.nic.Write(packet) // As on a wire, a lost packet is sent again.
}
