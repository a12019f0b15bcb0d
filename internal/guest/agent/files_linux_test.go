package agent

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/yamux"
	"golang.org/x/sys/unix"

	"belljar/internal/guest"
)

// filesClient talks to an agent in this process.
func filesClient(t testing.TB) *guest.Client {
	near, far := net.Pipe()
	calls := newCalls()
	mux, err := yamux.Server(far, guest.MuxConfig())
	succeed(t, err)
	go func() {
		for {
			stream, err := mux.AcceptStream()
			if err != nil {
				return
			}
			go agent{}.serve(calls.add(stream))
		}
	}()
	client, err := guest.NewClient(near)
	succeed(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func succeed(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// inventory describes all that is in a folder.
func inventory(t testing.TB, dir string) map[string]string {
	all := map[string]string{}
	succeed(t, filepath.Walk(dir, func(name string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		content, _ := os.Readlink(name)
		if info.Mode().IsRegular() {
			var stat unix.Stat_t
			data, err := os.ReadFile(name)
			succeed(t, err, unix.Stat(name, &stat))
			content = fmt.Sprint(stat.Nlink, " ", string(data))
		}
		all[strings.TrimPrefix(name, dir)] = fmt.Sprint(info.Mode(), " ", info.ModTime().UnixNano(), " ", content)
		return nil
	}))
	return all
}

func TestTreeComesBackExactly(t *testing.T) {
	client, from, to := filesClient(t), t.TempDir(), t.TempDir()
	odd := "/\xff\n" + strings.Repeat("é", 100)
	succeed(t,
		os.MkdirAll(from+"/a/empty", 0o750), os.WriteFile(from+"/a/run", []byte("#!"), 0o711), os.WriteFile(from+odd, make([]byte, 300_000), 0o600),
		os.Link(from+"/a/run", from+"/twin"), os.Symlink("/nowhere\xfe", from+"/link"), unix.Mkfifo(from+"/pipe", 0o640),
		os.Chtimes(from+"/a", time.Time{}, time.Unix(1e9, 5)), os.Chmod(from, 0o777|fs.ModeSticky),
		// These are in the way.
		os.Symlink(t.TempDir(), to+"/a"), os.MkdirAll(to+"/twin/full", 0o755), os.WriteFile(to+"/link", nil, 0o644),
	)
	archive, err := client.PullTree(t.Context(), from)
	succeed(t, err)
	defer archive.Close()
	succeed(t, client.PushTree(t.Context(), to, archive))
	if diff := cmp.Diff(inventory(t, from), inventory(t, to)); diff != "" {
		t.Error(diff)
	}
}

func tarOf(t testing.TB, headers ...tar.Header) *bytes.Buffer {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, h := range headers {
		succeed(t, w.WriteHeader(&h))
	}
	succeed(t, w.Close())
	return &archive
}

func TestPushStaysInItsFolder(t *testing.T) {
	client, dir := filesClient(t), t.TempDir()
	outside := dir + "/outside"
	succeed(t, os.Mkdir(outside, 0o755), os.WriteFile(outside+"/kept", []byte("kept"), 0o644))
	before := inventory(t, outside)
	link := tar.Header{Typeflag: tar.TypeSymlink, Name: "link", Linkname: outside}
	for name, c := range map[string]struct {
		headers []tar.Header
		fails   bool
	}{
		"dots":                       {[]tar.Header{{Name: "../outside/new"}}, true},
		"an absolute name":           {[]tar.Header{{Name: outside + "/new"}}, false},
		"a file through a link":      {[]tar.Header{link, {Name: "link/kept"}}, false},
		"a folder for a link":        {[]tar.Header{link, {Typeflag: tar.TypeDir, Name: "link/", Mode: 0o700}}, false},
		"a link for a folder":        {[]tar.Header{{Typeflag: tar.TypeDir, Name: "link/", Mode: 0o700}, link}, false},
		"a hard link through a link": {[]tar.Header{link, {Typeflag: tar.TypeLink, Name: "hard", Linkname: "link/kept"}}, true},
		"a hard link with dots":      {[]tar.Header{{Typeflag: tar.TypeLink, Name: "hard", Linkname: "../outside/kept"}}, true},
		"a device":                   {[]tar.Header{{Typeflag: tar.TypeChar, Name: "null", Devmajor: 1, Devminor: 3}}, true},
	} {
		if err := client.PushTree(t.Context(), dir+"/"+name, tarOf(t, c.headers...)); (err != nil) != c.fails {
			t.Errorf("%s: got %v", name, err)
		}
		if diff := cmp.Diff(before, inventory(t, outside)); diff != "" {
			t.Fatalf("%s: %s", name, diff)
		}
	}
}

func TestBrokenUploadLeavesTheOldFile(t *testing.T) {
	client, dir := filesClient(t), t.TempDir()
	succeed(t, client.WriteFile(t.Context(), guest.Put{Path: dir + "/\xff"}, strings.NewReader("old")))
	broken := errors.New("broken")
	err := client.WriteFile(t.Context(), guest.Put{Path: dir + "/\xff"}, io.MultiReader(bytes.NewReader(make([]byte, 1<<20)), iotest.ErrReader(broken)))
	data, _ := os.ReadFile(dir + "/\xff")
	if names, _ := os.ReadDir(dir); !errors.Is(err, broken) || len(names) != 1 || string(data) != "old" {
		t.Errorf("got %v, %v and %q", err, names, data)
	}
}
