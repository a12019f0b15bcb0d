package registry

import (
	"crypto/sha1"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"testing"
)

func archives(c *Client) []string {
	return must(filepath.Glob(filepath.Join(c.cache.dir, "registry/archives/*")))
}

func TestMismatchIsReportedAndNotKept(t *testing.T) {
	f := newFake(t)
	f.publish("a")
	f.serve("/tarballs/a", "", "other")
	c := f.client(t)
	_, err := fetch(t, c, NPM, "a")
	got, _ := errors.AsType[*IntegrityError](err)
	equal(t, "error", got, &IntegrityError{Want: sri("a"), Got: sri("other"), SHA256: sha256Hex("other")})
	equal(t, "cache", archives(c), nil)
}

func TestDigestKinds(t *testing.T) {
	for dist, sound := range map[string]bool{
		`"size":1`: true,
		fmt.Sprintf(`"shasum":"%x"`, sha1.Sum([]byte("a"))): true,
		fmt.Sprintf(`"shasum":"%x"`, sha1.Sum([]byte("b"))): false,
		`"integrity":"sha1-AAAA ` + sri("a") + `"`:          true,
		`"integrity":"sha512-!garbled"`:                     false,
	} {
		f := newFake(t)
		f.serve("/a", "", `{"versions":{"1.0.0":{"dist":{"tarball":"/file",`+dist+`}}}}`)
		f.serve("/file", "", "a")
		archive, err := fetch(t, f.client(t), NPM, "a")
		_, mismatch := errors.AsType[*IntegrityError](err)
		equal(t, dist, []bool{archive.SHA256 == sha256Hex("a"), mismatch}, []bool{sound, !sound})
	}
}

func TestDamagedCacheIsMended(t *testing.T) {
	f := newFake(t)
	f.publish("a")
	c := f.client(t)
	writeFile(t, "", must(fetch(t, c, NPM, "a")).Path, "damaged")
	equal(t, "content", string(must(os.ReadFile(must(fetch(t, c, NPM, "a")).Path))), "a")
}

func TestDownloadFromAStoredLock(t *testing.T) {
	f, dir := newFake(t), t.TempDir()
	f.publish("a")
	r := Release{Ecosystem: NPM, Name: "a", Version: "1.0.0", Integrity: sri("a")}
	online := must(newClient(t, dir, "npm_config_registry="+f.URL).Download(t.Context(), r))
	equal(t, "without a registry", must(newClient(t, dir).Download(t.Context(), r)), online)
}

func TestArchiveIsBounded(t *testing.T) {
	f := newFake(t)
	f.publish("a")
	f.handle("/tarballs/a", func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = w.Write(make([]byte, 4096))
		}
	})
	c := f.client(t)
	c.limits.archive.bytes = 1 << 20
	_, err := fetch(t, c, NPM, "a")
	errorSays(t, err, "limit of 1 MiB")
	equal(t, "cache", archives(c), nil)
}

func TestArchiveIsNotDecoded(t *testing.T) {
	f := newFake(t)
	f.publish("a")
	f.handle("/tarballs/a", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		io.WriteString(w, "a")
	})
	equal(t, "digest", must(fetch(t, f.client(t), NPM, "a")).SHA256, sha256Hex("a"))
}

func TestLocalFileIsNoTarball(t *testing.T) {
	f := newFake(t)
	f.publishAt("a", "file://"+filepath.ToSlash(writeFile(t, t.TempDir(), "a", "a")))
	_, err := fetch(t, f.client(t), NPM, "a")
	errorSays(t, err, "no http or https address")
}

func TestWithoutCacheCloseLeavesNothing(t *testing.T) {
	f := newFake(t)
	f.publish("a")
	c := f.client(t)
	c.cache.dir = ""
	path := must(fetch(t, c, NPM, "a")).Path
	equal(t, "Close", c.Close(), nil)
	_, err := os.Stat(filepath.Dir(path))
	equal(t, "gone", errors.Is(err, os.ErrNotExist), true)
}
