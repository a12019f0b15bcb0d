package e2e

import (
	"encoding/base64"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/coder/websocket"
)

const realKey = "made-up-key-5f1c9a7e3b20"

// last is the latest request to arrive.
func (u *upstream) last() served {
	all := u.requests()
	return all[len(all)-1]
}

func basicAuth(user, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

// mirror is a page that gives away what it was sent.
func mirror(w http.ResponseWriter, r *http.Request) {
	reply := r.Header.Get("Authorization") + r.URL.RawQuery
	if w.Header().Set("X-Seen", reply); r.URL.Path == "/mirror/gzip" {
		w.Header().Set("Content-Encoding", "gzip")
		_, _ = w.Write(gzipped([]byte(reply)))
		return
	}
	for _, c := range reply {
		fmt.Fprint(w, string(c))
		w.(http.Flusher).Flush()
	}
}

func TestCredentialsStayOnTheHost(t *testing.T) {
	u := newUpstream(t)
	if u == nil {
		return
	}
	u.setenv("KEY", realKey)
	u.pages.HandleFunc("/mirror/", mirror)
	u.pages.HandleFunc("api.test/away", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "https://"+r.URL.Query().Get("to")+"/landed?"+r.URL.RawQuery, http.StatusFound)
	})
	s := u.openShell("--secret", "KEY=api.test,untrusted.test,only.test", "--env", "KEY", "--network-log", "log",
		"--allow-host", "api.test", "--allow-host", "plain.test", "--allow-host", "GET opened.test")
	placeholder := s.do("echo $KEY")
	if len(placeholder) < 8 || placeholder == realKey {
		t.Fatalf("the guest holds %q", placeholder)
	}

	for version, flag := range map[string]string{"HTTP/1.1": "--http1.1", "HTTP/2.0": "--http2"} {
		get := "get " + flag
		s.prints(get+` -H "Authorization: Bearer $KEY" -w ' %{http_version}' https://api.test`, "hello from api.test "+strings.TrimSuffix(version[5:], ".0"))
		equal(t, "the header", u.last().header.Get("Authorization"), "Bearer "+realKey)
		s.do(get + ` -u "me:$KEY" https://api.test`)
		equal(t, "basic auth", u.last().header.Get("Authorization"), basicAuth("me", realKey))
		s.do(get + ` "https://api.test/q?a=1&key=$KEY"`)
		equal(t, "the query", u.last().target, "/q?a=1&key="+realKey)

		s.prints(get+` -H "Authorization: $KEY" -w ' %header{x-seen}' https://api.test/mirror/`, placeholder+" "+placeholder)
		s.prints(get+` --compressed "https://api.test/mirror/gzip?$KEY"`, placeholder)
		lacks(t, s.do(get+` -i -u "me:$KEY" https://api.test/mirror/`), basicAuth("me", realKey))
	}
	s.prints("get https://only.test", "hello from only.test")
	s.fails("http://only.test")

	// TLS is opened only for a credential or a method.
	s.do("cat > /tmp/real.pem <<EOF\n" + string(u.authority.PEM()) + "EOF\n")
	s.prints("get --cacert /tmp/real.pem https://plain.test", "hello from plain.test")
	s.fails("--cacert /tmp/real.pem https://api.test")
	s.fails("--cacert /tmp/real.pem https://opened.test")

	before := len(u.requests())
	for _, url := range []string{"http://api.test", "https://plain.test", "https://opened.test", "-k https://untrusted.test", "-H 'Host: plain.test' https://api.test"} {
		s.do(`get -H "Authorization: $KEY" -u "me:$KEY" -G -d "key=$KEY" ` + url)
	}
	redirect := `-L -H "X-Key: $KEY" "https://api.test/away?key=$KEY&to=`
	s.prints("get "+redirect+`plain.test"`, "hello from plain.test")
	equal(t, "after a redirect", []string{u.last().target, u.last().header.Get("X-Key")}, []string{"/landed?key=" + placeholder + "&to=plain.test", placeholder})
	s.fails(redirect + `other.test"`)
	for _, r := range u.requests()[before:] {
		if !strings.HasPrefix(r.target, "/away") {
			lacks(t, fmt.Sprint(r), realKey, basicAuth("me", realKey), "untrusted.test", "other.test")
		}
	}

	s.do("env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline /etc/hosts /etc/ssl/certs/*")
	r := s.end()
	lacks(t, r.stdout+r.stderr+u.read("log"), realKey, "PRIVATE KEY")
	contains(t, r.stderr, "untrusted.test", "certificate")
	contains(t, strings.Join(u.decisions("log"), "\n"), "allowed http GET api.test KEY")
	must(t, filepath.WalkDir(u.dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && entry.Name() != "belljar" {
			lacks(t, string(built(os.ReadFile(path))), realKey)
		}
		return err
	}))
}

func TestACredentialIsRotatedWithoutARestart(t *testing.T) {
	u := newUpstream(t)
	if u == nil {
		return
	}
	u.pages.HandleFunc("/mirror/", mirror)
	u.setenv("PASSWORD", "let-in")
	s := u.openShell("--policy", u.write("policy.yaml",
		"hosts: [api.test]\ncredentials:\n  KEY: {hosts: [api.test], file: "+u.write("key", realKey+"\n")+"}\n  PASSWORD: {exposed: true}\n  UNSET: [api.test]\n"))
	s.prints("echo $PASSWORD ${UNSET-unset}", "let-in unset")
	placeholder := s.do("echo $KEY")
	sent := func() string {
		s.prints(`get -H "Authorization: $KEY" https://api.test/mirror/`, placeholder)
		return u.last().header.Get("Authorization")
	}
	equal(t, "the first key", sent(), realKey)
	for _, next := range []string{"made-up-key-the-second", ""} {
		u.save("key", next)
		s.until("the key changed", func() bool {
			s.do(`get -H "Authorization: $KEY" https://api.test`)
			return slices.Contains([]string{next, placeholder}, u.last().header.Get("Authorization"))
		})
		if next != "" {
			equal(t, "the second key", sent(), next)
		}
	}
	lacks(t, s.end().stderr, "refused", "cannot")
}

const webSocketClient = `import os, socket, ssl, sys
host = sys.argv[1]
s = ssl.create_default_context().wrap_socket(socket.create_connection((host, 443)), server_hostname=host)
s.sendall(("GET /socket HTTP/1.1\r\nHost: %s\r\nConnection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
    "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nAuthorization: %s\r\n\r\n" % (host, os.environ["KEY"])).encode())
f = s.makefile("rb")
while f.readline().strip(): pass
for word in b"one", b"two":
    s.sendall(bytes([0x81, 0x80 | len(word), 0, 0, 0, 0]) + word)
    last, message = 0, b""
    while not last:
        head = f.read(2); last = head[0] & 0x80; message += f.read(head[1])
    print(message.decode())`

// Each tool works once through TLS that is opened for a credential, and once through TLS that is not.
func TestRealToolsWorkThroughEgress(t *testing.T) {
	u := newUpstream(t)
	if u == nil {
		return
	}
	u.setenv("KEY", realKey)
	u.commitAll(u.folder("repos/project", files{"README": "cloned"}))
	git := &cgi.Handler{Path: built(exec.LookPath("git")), Args: []string{"http-backend"}, Root: "/git", Env: []string{"GIT_PROJECT_ROOT=" + u.path("repos"), "GIT_HTTP_EXPORT_ALL=1"}}
	for path, handler := range map[string]http.Handler{"/git/": git, "/npm/": u.registry, "/simple/": u.registry, "/files/": u.registry} {
		u.pages.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			if _, password, _ := r.BasicAuth(); r.Host == "api.test" && password != realKey && r.Header.Get("Authorization") != "Bearer "+realKey {
				w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			handler.ServeHTTP(w, r)
		})
	}
	heard := make(chan struct{}, 1)
	u.pages.HandleFunc("/heard", func(http.ResponseWriter, *http.Request) { heard <- struct{}{} })
	u.pages.HandleFunc("/events", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, "data: one\n\n")
		w.(http.Flusher).Flush()
		select {
		case <-heard:
			fmt.Fprint(w, "data: two\n\n")
		case <-r.Context().Done():
		}
	})
	u.pages.HandleFunc("/socket", func(w http.ResponseWriter, r *http.Request) {
		conn, err := websocket.Accept(w, r, nil)
		if err != nil {
			return
		}
		defer func() { _ = conn.CloseNow() }()
		for kind, word, err := conn.Read(t.Context()); err == nil; kind, word, err = conn.Read(t.Context()) {
			_ = conn.Write(t.Context(), kind, fmt.Append(word, " ", r.Header.Get("Authorization")))
		}
	})

	s := u.openShell("--secret", "KEY=api.test", "--allow-host", "plain.test")
	placeholder := s.do("echo $KEY")
	for _, host := range []string{"api.test", "plain.test"} {
		u.registry.base = "https://" + host
		name := strings.TrimSuffix(host, ".test")
		u.registry.publishNPM(files{"package.json": manifest(name), "note": "from npm"})
		u.registry.publishWheel(name, wheel(name, "", nil, files{"note.py": "from pip"}))
		s.do("host=" + host + "; name=" + name + "; mkdir ~/$name; cd ~/$name")
		s.prints("git clone -q https://me:$KEY@$host/git/project && cat project/README", "cloned")
		s.prints("npm install --silent --no-audit --no-update-notifier --registry https://$host/npm/ --//$host/npm/:_authToken=$KEY $name && cat node_modules/$name/note", "from npm")
		s.prints("python3 -m pip install -qq --disable-pip-version-check --no-compile --target lib -i https://me:$KEY@$host/simple/ $name && cat lib/note.py", "from pip")
		// The second event is sent only once the first has been heard.
		for _, version := range []string{"--http1.1", "--http2"} {
			s.prints("get -N "+version+" https://$host/events | { read -r line; echo $line; get https://$host/heard; cat; }", "data: one\n\ndata: two")
		}
		equal(t, "the protocol beyond the gateway", u.last().protocol, "HTTP/2.0")
		s.prints(python(webSocketClient)+" $host", "one "+placeholder+"\ntwo "+placeholder)
		equal(t, "whether the socket got the key", u.last().header.Get("Authorization") == realKey, host == "api.test")
	}
	lacks(t, s.end().stderr, "refused", "cannot")
}
