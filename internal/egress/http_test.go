package egress

import (
	"bufio"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/andybalholm/brotli"
	"github.com/coder/websocket"
	"github.com/klauspost/compress/zstd"

	"belljar/internal/gateway"
)

const (
	realKey = "real/key+0123456789"
	standIn = "placeholder-of-another-length"
)

func withKey(p Policy, value Secret) Policy {
	p.Credentials = []Credential{{Name: "KEY", Hosts: []string{"api.test"}, Placeholder: standIn, Value: value}}
	return p
}

// api starts a server that has a credential, and returns its URL.
func (w *world) api(handler http.HandlerFunc) string {
	port := w.serveWeb(certifiedBy(w.real, "api.test"), handler)
	w.set(withKey(allow("api.test"+port), realKey))
	return "https://api.test" + port
}

func bothVersions(t *testing.T, test func(w *world, client *http.Client)) {
	for name, http2 := range map[string]bool{"HTTP1": false, "HTTP2": true} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			test(w, w.client(http2))
		})
	}
}

func basic(password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte("me:"+password))
}

func TestCredentialsGoOnlyWhereTheyBelong(t *testing.T) {
	bothVersions(t, func(w *world, client *http.Client) {
		got := make(chan string, 9)
		handler := func(w http.ResponseWriter, r *http.Request) {
			_, password, _ := r.BasicAuth()
			got <- fmt.Sprint(r.Header.Get("X-Key"), " ", password, " ", r.URL.Query().Get("key"))
			w.Header().Set("Location", "https://other.test/?"+r.URL.RawQuery)
			w.WriteHeader(http.StatusFound)
			fmt.Fprint(w, r.Header.Get("Authorization"))
		}
		api, other := w.serveWeb(certifiedBy(w.real, "api.test"), handler), w.serveWeb(certifiedBy(w.real, "other.test"), handler)
		plain, impostor := w.serveWeb(nil, handler), w.serveWeb(certifiedBy(w.ours, "api.test"), handler)
		p := allow("*"+api, "GET *"+other, "*"+plain, "*"+impostor)
		send := func(method, url string) fetched {
			return w.fetch(client, method, url+"/?key="+standIn, "X-Key", standIn, "Authorization", basic(standIn))
		}
		check := func(method, url, arrives string) {
			reply := send(method, url)
			same(w, "the status", reply.StatusCode, http.StatusFound)
			same(w, method+" "+url, <-got, arrives+" "+arrives+" "+arrives)
			same(w, "the redirect", reply.Header.Get("Location"), "https://other.test/?key="+standIn)
			same(w, "the echo", reply.text, basic(standIn))
		}
		w.set(withKey(p, realKey))
		check("GET", "https://api.test"+api, realKey)
		check("TRACE", "https://api.test"+api, standIn)
		check("GET", "https://other.test"+other, standIn)
		check("GET", "http://api.test"+plain, standIn)
		for _, unverified := range []string{impostor, other} {
			same(w, "an unverified server", send("GET", "https://api.test"+unverified).StatusCode, http.StatusBadGateway)
		}
		w.set(withKey(p, "rotated-value"))
		check("GET", "https://api.test"+api, "rotated-value")
		w.Close()
		log := fmt.Sprint(w.decisions)
		same(w, "the log names the credential", strings.Count(log, "[KEY]"), 2)
		same(w, "the log holds a secret or a query", strings.Contains(log, "0123456789") || strings.Contains(log, "key="), false)
	})
}

type flushWriter interface {
	io.WriteCloser
	Flush() error
}

func TestRepliesAreScrubbed(t *testing.T) {
	packers := map[string]func(io.Writer) flushWriter{
		"gzip":    func(w io.Writer) flushWriter { return gzip.NewWriter(w) },
		"deflate": func(w io.Writer) flushWriter { return zlib.NewWriter(w) },
		"Deflate": func(w io.Writer) flushWriter { return must(flate.NewWriter(w, 1)) },
		"br":      func(w io.Writer) flushWriter { return brotli.NewWriter(w) },
		"zstd":    func(w io.Writer) flushWriter { return must(zstd.NewWriter(w)) },
	}
	large := strings.Repeat("x", 2*maxWhole)
	bothVersions(t, func(w *world, client *http.Client) {
		url := w.api(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("X-Echo", "<"+realKey+">")
			switch path := r.URL.Path[1:]; path {
			case "small":
				io.WriteString(w, realKey)
			case "large":
				http.ServeContent(w, r, "a.txt", time.Time{}, strings.NewReader(large+realKey+"."))
			case "pieces":
				for _, b := range []byte(realKey + "real") {
					w.Write([]byte{b})
					w.(http.Flusher).Flush()
				}
				w.Header().Set(http.TrailerPrefix+"Grpc-Message", realKey)
			case "compress":
				w.Header().Set("Content-Encoding", path)
				io.WriteString(w, realKey)
			default:
				w.Header().Set("Content-Encoding", path)
				packed := packers[path](w)
				io.WriteString(packed, r.URL.RawQuery+realKey)
				packed.Close()
			}
		})
		small := w.fetch(client, "GET", url+"/small")
		same(w, "a small body", fmt.Sprint(small.text, small.ContentLength, small.Header.Get("X-Echo")), fmt.Sprint(standIn, len(standIn), "<"+standIn+">"))
		masked := large + strings.Repeat("*", len(realKey)) + "."
		whole := w.fetch(client, "GET", url+"/large")
		same(w, "a large body keeps its length", whole.text == masked && whole.ContentLength == int64(len(masked)), true)
		same(w, "HEAD", w.fetch(client, "HEAD", url+"/large").ContentLength, int64(len(masked)))
		pieces := w.fetch(client, "GET", url+"/pieces")
		same(w, "pieces and trailers", pieces.text+" "+pieces.Trailer.Get("Grpc-Message"), standIn+"real "+standIn)
		for coding := range packers {
			reply := w.fetch(client, "GET", url+"/"+coding+"?text", "Accept-Encoding", coding)
			same(w, coding, reply.text+reply.Header.Get("Content-Encoding"), "text"+standIn)
		}
		same(w, "an unknown coding", w.fetch(client, "GET", url+"/compress").StatusCode, http.StatusBadGateway)
		n := len(large)
		for spec, want := range map[string]string{
			"0-3": "xxxx", fmt.Sprint(n-1, "-", n+2): "x***", fmt.Sprint(n+5, "-", n+5): "*", "-3": "**.", fmt.Sprint(len(masked)-2, "-"): "*.",
		} {
			reply := w.fetch(client, "GET", url+"/large", "Range", "bytes="+spec)
			same(w, spec, fmt.Sprint(reply.StatusCode, reply.text), "206"+want)
		}
		same(w, "past the end", w.fetch(client, "GET", url+"/large", "Range", fmt.Sprint("bytes=", len(masked), "-")).StatusCode, 416)
		same(w, "several ranges", w.fetch(client, "GET", url+"/large", "Range", "bytes=0-1,5-6").text == masked, true)

		w.set(withKey(allow(url), "rotated-value"))
		same(w, "an old value", w.fetch(client, "GET", url+"/small").text, standIn)
		w.set(allow(url))
		same(w, "a credential that is gone", w.fetch(w.client(false), "GET", url+"/small").text, standIn)
	})
}

// Each line must come back before the next is sent, so any buffering either way would hang this.
func TestStreamsFlowBothWays(t *testing.T) {
	bothVersions(t, func(w *world, client *http.Client) {
		url := w.api(func(w http.ResponseWriter, r *http.Request) {
			control := http.NewResponseController(w)
			control.EnableFullDuplex()
			w.Header().Set("Content-Encoding", "gzip")
			w.Header().Set("Trailer", "Grpc-Status")
			control.Flush()
			packed := gzip.NewWriter(w)
			for lines := bufio.NewScanner(r.Body); lines.Scan(); control.Flush() {
				fmt.Fprintln(packed, lines.Text(), r.Header.Get("X-Key"))
				packed.Flush()
			}
			packed.Close()
			w.Header().Set("Grpc-Status", "0")
		})
		from, to := io.Pipe()
		request := must(http.NewRequest("POST", url, from))
		request.Header.Set("X-Key", standIn)
		reply, err := client.Do(request)
		must(0, err)
		defer reply.Body.Close()
		lines := bufio.NewReader(reply.Body)
		for _, line := range []string{"one", "two"} {
			fmt.Fprintln(to, line)
			same(w, "an event", must(lines.ReadString('\n')), line+" "+standIn+"\n")
		}
		to.Close()
		must(io.ReadAll(lines))
		same(w, "the trailer", reply.Trailer.Get("Grpc-Status"), "0")
	})
}

func TestUploadsWaitForTheServersConsent(t *testing.T) {
	bothVersions(t, func(w *world, client *http.Client) {
		url := w.api(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/no" {
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			fmt.Fprint(w, must(io.Copy(io.Discard, r.Body)), r.ContentLength, r.RequestURI)
		})
		for path, want := range map[string]string{"/a%2fb": "200 3000000 3000000/a%2fb", "/no": "401 "} {
			request := must(http.NewRequest("PUT", url+path, bytes.NewReader(make([]byte, 3e6))))
			request.Header.Set("Expect", "100-continue")
			reply, err := client.Do(request)
			must(0, err)
			same(w, path, fmt.Sprintf("%d %s", reply.StatusCode, must(io.ReadAll(reply.Body))), want)
			reply.Body.Close()
		}
	})
}

func TestAServerMayCloseBetweenRequests(t *testing.T) {
	w := newWorld(t)
	url, client := w.api(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Connection", "close")
		fmt.Fprint(w, r.TLS.ServerName)
	}), w.client(false)
	for range 3 {
		same(t, "the reply", w.fetch(client, "GET", url).text, "api.test")
	}
	same(t, "the address is kept", len(w.lookups), 1)
}

func echoSocket(w http.ResponseWriter, r *http.Request) {
	socket := must(websocket.Accept(w, r, &websocket.AcceptOptions{CompressionMode: websocket.CompressionContextTakeover, CompressionThreshold: 1}))
	defer socket.CloseNow()
	socket.SetReadLimit(-1)
	for kind, data, err := socket.Read(r.Context()); err == nil; kind, data, err = socket.Read(r.Context()) {
		key, message := r.Header.Get("X-Key"), must(socket.Writer(r.Context(), kind))
		for _, fragment := range []string{string(data), fmt.Sprint(key == realKey), key[:5], key[5:]} {
			io.WriteString(message, fragment)
		}
		message.Close()
	}
}

func (w *world) openSocket(url string) *websocket.Conn {
	socket, _, err := websocket.Dial(w.Context(), url, &websocket.DialOptions{ //nolint:bodyclose // The socket owns the body.
		HTTPClient: w.client(false), HTTPHeader: http.Header{"X-Key": {standIn}}, CompressionMode: websocket.CompressionContextTakeover,
	})
	must(0, err)
	socket.SetReadLimit(-1)
	w.Cleanup(func() { socket.CloseNow() })
	return socket
}

func (w *world) roundTrip(socket *websocket.Conn, message string) string {
	socket.Write(w.Context(), websocket.MessageText, []byte(message))
	_, back, _ := socket.Read(w.Context())
	return string(back)
}

func TestWebSockets(t *testing.T) {
	w := newWorld(t)
	url, plain := w.api(echoSocket), w.serveWeb(nil, echoSocket)
	w.set(withKey(allow(url, "a.test"+plain), realKey))
	socket := w.openSocket(url)
	for _, size := range []int{0, 200, 70000, 3 * largeBuffer} {
		message := strings.Repeat("m", size)
		same(t, fmt.Sprint("a message of ", size), w.roundTrip(socket, message) == message+"true"+standIn, true)
	}
	same(t, "in clear", w.roundTrip(w.openSocket("ws://a.test"+plain), "m"), "mfalse"+standIn)
	w.set(allow(url))
	same(t, "once its credential is withdrawn", w.roundTrip(socket, "m"), "")
}

func TestRecording(t *testing.T) {
	w := newWorld(t, recording)
	url := w.api(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/socket" {
			echoSocket(w, r)
			return
		}
		w.Write(must(io.ReadAll(r.Body)))
	})
	secure := certifiedBy(w.real, "mail.test")
	mail := w.serveTCP(func(conn net.Conn) {
		conn = tls.Server(conn, secure)
		io.WriteString(conn, "hi\n")
		echo(conn)
	})
	w.set(withKey(allow("GET,POST "+url, "mail.test"+mail), realKey))
	send := func(method, url, body string) string {
		request := must(http.NewRequest(method, url, strings.NewReader(body)))
		request.Header.Set("X-Key", standIn)
		reply, err := w.client(strings.HasPrefix(url, "https")).Do(request)
		must(0, err)
		defer reply.Body.Close()
		return fmt.Sprintf("%d %.7s", reply.StatusCode, must(io.ReadAll(reply.Body)))
	}
	same(t, "an allowed request", send("POST", url, "allowed"), "200 allowed")
	same(t, "the recorded key", w.recorded(gateway.HTTP, "api.test", "allowed").Request.Header.Get("X-Key"), standIn)
	same(t, "a refused method", send("PUT", url, "refused"), "403 belljar")
	w.recorded(gateway.HTTP, "api.test", "refused")
	same(t, "a refused address", send("POST", "http://10.211.0.254/", "sentinel"), "403 belljar")
	w.recorded(gateway.HTTP, "10.211.0.254", "sentinel")
	w.say("10.211.0.254:9", "\x00raw")
	w.recorded(gateway.Stream, "10.211.0.254", "raw")
	w.dial("refused.test:80")
	w.recorded(gateway.DNS, "refused.test", "")
	w.roundTrip(w.openSocket(url+"/socket"), "framed")
	w.recorded(gateway.WebSocket, "api.test", "framed")

	conn := tls.Client(must(w.dial("mail.test"+mail)), &tls.Config{ServerName: "mail.test", RootCAs: w.trusted})
	lines := bufio.NewReader(conn)
	same(t, "a greeting inside TLS", must(lines.ReadString('\n')), "hi\n")
	io.WriteString(conn, "a letter\n")
	same(t, "an echo inside TLS", must(lines.ReadString('\n')), "a letter\n")
	w.recorded(gateway.Stream, "mail.test", "a letter")
	w.Close()
	w.recorded(gateway.Wire, "api.test", "/socket")
	for _, r := range w.records {
		same(t, "a record holds the secret", strings.Contains(fmt.Sprint(string(r.Data), r.Request), realKey), false)
	}
}
