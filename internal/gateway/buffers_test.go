package gateway

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"net/http"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/dns/dnsmessage"
	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/transport/tcp"

	"belljar/internal/sandbox"
)

func TestAQueryHasFewQuestions(t *testing.T) {
	one := dnsmessage.Question{Name: dnsmessage.MustNewName("a.test."), Type: dnsmessage.TypeA, Class: dnsmessage.ClassINET}
	for count, want := range map[int]bool{maxQuestions: true, maxQuestions + 1: false, 10_000: false} {
		query := must((&dnsmessage.Message{Questions: slices.Repeat([]dnsmessage.Question{one}, count)}).Pack())
		if answered := new(Gateway).resolve(query) != nil; answered != want {
			t.Errorf("%d questions were answered: %t", count, answered)
		}
	}
}

// heap is what the process holds, the test's own guest included.
func heap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // The second empties the pools.
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc + stats.StackInuse)
}

func TestAFloodTakesLittleMemory(t *testing.T) {
	const crowd, most = maxConnections - 1, 80 << 20
	registry, stranger := sandbox.GatewayIPv4+":80", sentinel+":80"
	junk, zeros := strings.Repeat("x", 256<<10), make([]byte, 64<<10)
	for _, flood := range []struct{ name, to, says string }{
		{"downloads that are not read", registry, "GET /65536 HTTP/1.1\r\nHost: a\r\n\r\n"},
		{"drips that are not read", registry, "GET /1 HTTP/1.1\r\nHost: a\r\n\r\n"},
		{"unfinished headers", stranger, "GET / HTTP/1.1\r\nA: " + junk[:200<<10]},
		{"unfinished bodies", stranger, "POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 9999999\r\n\r\n" + junk},
		{"unfinished queries", sandbox.GatewayIPv4 + ":53", "\xff\xff" + junk[:60_000]},
	} {
		t.Run(flood.name, func(t *testing.T) {
			g := newGuest(t, Sealed{Registry: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				piece := zeros[:must(strconv.Atoi(r.URL.Path[1:]))]
				for w.Write(piece); http.NewResponseController(w).Flush() == nil; {
					w.Write(piece)
				}
			})})
			g.gateway.recording.Lock()
			g.gateway.Record = nil
			g.gateway.recording.Unlock()
			g.stack.SetTransportProtocolOption(tcp.ProtocolNumber, &tcpip.TCPReceiveBufferSizeRangeOption{Min: 4096, Default: 4096, Max: 4096})
			g.stack.SetTransportProtocolOption(tcp.ProtocolNumber, &tcpip.TCPSendBufferSizeRangeOption{Min: 4096, Default: 4096, Max: 4096})
			says, before := []byte(flood.says), heap()
			for range crowd {
				go g.dial("tcp", flood.to).Write(says)
			}
			for last, tick := uint64(0), time.Tick(100*time.Millisecond); g.gateway.Packets() > last+crowd; <-tick {
				if last = g.gateway.Packets(); g.gateway.lent.Load() > forRequests {
					t.Fatalf("%d bytes are lent", g.gateway.lent.Load())
				}
			}
			took := heap() - before
			if t.Logf("it took %d MiB", took>>20); took > most {
				t.Errorf("that is more than %d", most>>20)
			}
			g.end()
			if lent := g.gateway.lent.Load(); lent != 0 {
				t.Errorf("%d bytes were not repaid", lent)
			}
		})
	}
}

func TestBuffersGrowOnlyWithUseAndLoseNothing(t *testing.T) {
	g := newGuest(t, Sealed{Registry: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Write(must(io.ReadAll(r.Body)))
	})})
	for range 32 {
		g.askRegistry(g.dial("tcp", sandbox.GatewayIPv4+":80"), "keep-alive")
	}
	sent := bytes.Repeat([]byte("0123456789"), 400_000)
	echo := func() (sizes []int64) {
		if g.fetch(must(http.NewRequest("POST", RegistryURL, bytes.NewReader(sent))), false) != string(sent) {
			t.Error("the echo differs")
		}
		for _, e := range g.gateway.stack.RegisteredEndpoints() {
			options := e.(tcpip.Endpoint).SocketOptions()
			sizes = append(sizes, options.GetSendBufferSize(), options.GetReceiveBufferSize())
		}
		return slices.DeleteFunc(sizes, func(size int64) bool { return size == leastBuffer })
	}
	// Each echo's connection stays open.
	for _, step := range []struct {
		others int64
		want   []int64
	}{
		{forSpeed, nil},
		{forTopSpeed, []int64{fairBuffer, fairBuffer}},
		{0, []int64{fairBuffer, fairBuffer, mostBuffer, mostBuffer}},
	} {
		g.gateway.lent.Add(step.others)
		if grown := slices.Sorted(slices.Values(echo())); !slices.Equal(grown, step.want) {
			t.Errorf("with %d bytes lent to others, buffers grew to %d", step.others, grown)
		}
		g.gateway.lent.Add(-step.others)
	}
}

func TestARequestPastTheMemoryIsLostEvidence(t *testing.T) {
	g := newGuest(t, Sealed{})
	g.gateway.lent.Add(forRequests)
	if response, err := g.client(true).Get("https://one.test/"); err == nil {
		t.Error("it was answered", response.Body.Close())
	}
	g.await(Lost, "one.test", "more requests")
}

func TestHeadersAreBounded(t *testing.T) {
	g := newGuest(t, Sealed{})
	status := func(size int) int {
		conn := g.dial("tcp", sentinel+":80")
		go io.WriteString(conn, "GET / HTTP/1.1\r\nHost: a\r\nA: "+strings.Repeat("x", size)+"\r\n\r\n")
		response, err := http.ReadResponse(bufio.NewReader(conn), nil)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		return response.StatusCode
	}
	const slack = 9 << 10 // net/http allows a buffer's worth more.
	got := []int{status(roomyHeaders - 100), status(roomyHeaders + slack)}
	g.poll("the roomy places were taken", func() bool { return status(1) == 200 && g.gateway.roomy.Load() == roomyConnections })
	if got = append(got, status(crowdedHeaders-100), status(crowdedHeaders+slack)); !slices.Equal(got, []int{200, 431, 200, 431}) {
		t.Errorf("got %d", got)
	}
}

// askRegistry returns at the first byte of the answer.
func (g *testGuest) askRegistry(conn net.Conn, connection string) {
	must(io.WriteString(conn, "GET / HTTP/1.1\r\nHost: registry\r\nConnection: "+connection+"\r\n\r\n"))
	must(conn.Read(make([]byte, 1)))
}

func TestAClosedConnectionKeepsItsSlotWhileItHoldsBytes(t *testing.T) {
	const size = 256 << 10
	g := newGuest(t, Sealed{Registry: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.Write(make([]byte, size)) })})
	g.stack.SetTransportProtocolOption(tcp.ProtocolNumber, &tcpip.TCPReceiveBufferSizeRangeOption{Min: 4096, Default: 32 << 10, Max: 32 << 10})
	conn := g.dial("tcp", sandbox.GatewayIPv4+":80")
	g.askRegistry(conn, "close")
	ours := g.gateway.stack.RegisteredEndpoints()[0].(tcpip.Endpoint)
	g.poll("the gateway closed", func() bool { return tcp.EndpointState(ours.State()) == tcp.StateFinWait1 })
	g.lookUp("a.test") // By the end of its flow, a handler that did not wait has long returned.
	g.poll("the flow ended", func() bool { return len(g.gateway.stack.RegisteredEndpoints()) == 1 && len(g.gateway.slots) <= 1 })
	if len(g.gateway.slots) != 1 {
		t.Error("the slot is free")
	}
	if n := must(io.Copy(io.Discard, conn)); n < size {
		t.Errorf("only %d bytes came", n)
	}
	g.poll("the slot was free", func() bool { return len(g.gateway.slots) == 0 })
}

// poll waits for what nothing announces.
func (g *testGuest) poll(what string, done func() bool) {
	g.Helper()
	for late, tick := time.Now().Add(patience), time.Tick(time.Millisecond); !done(); {
		if (<-tick).After(late) {
			g.Fatalf("gave up waiting until %s", what)
		}
	}
}
