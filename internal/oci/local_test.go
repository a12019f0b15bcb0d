package oci

import (
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"pgregory.net/rapid"
)

func sampleConfig(layer []byte) string {
	return fmt.Sprintf(`{"os":"linux","config":{"Cmd":["a"]},"rootfs":{"diff_ids":[%q,%[1]q]}}`, digest(layer))
}

func TestOlderDockerArchive(t *testing.T) {
	layer, a, b := tarOf("f=1"), strings.Repeat("a", 64), strings.Repeat("b", 64)
	members := []string{
		a + "/layer.tar=" + string(layer), b + "/layer.tar->../" + a + "/layer.tar", a + ".json=" + sampleConfig(layer),
		fmt.Sprintf(`manifest.json=[{"Config":"%s.json","Layers":["%[1]s/layer.tar","%s/layer.tar"]}]`, a, b),
	}
	for _, data := range [][]byte{tarOf(members...), gzipped(tarOf(members...))} {
		file, dir := stored(t, data), filepath.Join(t.TempDir(), "root")
		img := must(Open(file, t.TempDir()))
		must(0, Unpack(img, dir))
		if got := listing(t, dir); !Is(file) || len(got) != 1 || img.Digest != digest([]byte(sampleConfig(layer))) {
			t.Errorf("Is: %t; files %q; digest %s", Is(file), got, img.Digest)
		}
	}
	if Is(stored(t, tarOf(append(members, "package.json={}")...))) || Is(stored(t, tarOf(`manifest.json={"name":"a"}`))) {
		t.Error("a package passed for an image")
	}
}

func TestPlatformIsPicked(t *testing.T) {
	config := sampleConfig(nil)
	manifest := fmt.Sprintf(`{"config":{"digest":%q},"layers":[{"digest":%q},{"digest":%[2]q}]}`, digest([]byte(config)), digest(nil))
	get := func(id string, _ bool) ([]byte, error) {
		if id == digest([]byte(config)) {
			return []byte(config), nil
		}
		return []byte(manifest), nil
	}
	entry := func(content, architecture string) string {
		return fmt.Sprintf(`{"digest":%q,"platform":{"os":"linux","architecture":%q}}`, digest([]byte(content)), architecture)
	}
	variant := func(entry, name string) string { return strings.Replace(entry, `"os"`, `"variant":"`+name+`","os"`, 1) }
	for entries, want := range map[string]string{
		entry("x", "mips") + "," + entry(manifest, runtime.GOARCH):                                                           "<nil>",
		variant(entry("x", runtime.GOARCH), "v9") + "," + entry(manifest, runtime.GOARCH) + "," + entry("y", runtime.GOARCH): "<nil>",
		variant(entry("x", runtime.GOARCH), "v3") + "," + variant(entry(manifest, runtime.GOARCH), "v2"):                     "<nil>",
		`{"mediaType":"application/x-new",` + entry("x", runtime.GOARCH)[1:] + "," + entry(manifest, runtime.GOARCH):         "<nil>",
		`{"artifactType":"application/spdx+json",` + entry("x", runtime.GOARCH)[1:] + "," + entry(manifest, runtime.GOARCH):  "<nil>",
		`{"digest":"blake3:00","platform":{"os":"unknown"}},` + entry(manifest, runtime.GOARCH):                              "<nil>",
		`{"digest":"sha512:` + strings.Repeat("0", 128) + `"}`:                                                               "no SHA-256",
		entry(manifest, "mips"):    "only for linux/mips",
		entry("x", runtime.GOARCH): "should have the digest",
		"":                         "lists no image",
		fmt.Sprintf(`{"digest":%q},{"digest":%q}`, digest(nil), digest([]byte("x"))): "several",
	} {
		if _, err := resolve([]byte(`{"manifests":[`+entries+`]}`), get); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestWhatIsNoImageOfOursIsNoMismatch(t *testing.T) {
	config := `{"rootfs":{"diff_ids":["sha512:` + strings.Repeat("0", 128) + `"]}}`
	for kind, want := range map[string]string{"application/vnd.cncf.helm.config.v1+json": "an artifact", "": "no SHA-256"} {
		manifest := fmt.Sprintf(`{"config":{"mediaType":%q,"digest":%q},"layers":[{"digest":%q}]}`, kind, digest([]byte(config)), digest(nil))
		if _, err := resolve([]byte(manifest), func(string, bool) ([]byte, error) { return []byte(config), nil }); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAZstandardLayerMayStartWithASkippableFrame(t *testing.T) {
	layer := tarOf("f=1")
	for _, start := range []string{"", "\x5a\x2a\x4d\x18\x02\x00\x00\x00hi"} {
		packed, dir := must(zstd.NewWriter(nil)).EncodeAll(layer, []byte(start)), filepath.Join(t.TempDir(), "root")
		must(0, Unpack(Image{Layers: []Layer{{digest(packed), digest(layer), Blob{File: stored(t, packed), Size: int64(len(packed))}}}}, dir))
		if got := listing(t, dir); len(got) != 1 {
			t.Errorf("got %q", got)
		}
	}
}

func FuzzArchive(f *testing.F) {
	layer := tarOf("f=1")
	f.Add(tarOf("l="+string(layer), "c="+sampleConfig(layer), `manifest.json=[{"Config":"c","Layers":["l","l"]}]`))
	f.Add(gzipped(tarOf("oci-layout={}", `index.json={"manifests":[{"digest":"`+digest([]byte("{}"))+`"}]}`, "blobs/sha256/"+digest([]byte("{}"))[7:]+"={}")))
	f.Fuzz(func(t *testing.T, data []byte) {
		file := stored(t, data)
		Is(file)
		if img, err := Open(file, t.TempDir()); err == nil {
			_ = unpack(img, filepath.Join(t.TempDir(), "root"), 1<<20, 1000)
		}
	})
}

func TestAnArchiveIsReadInAnyOrder(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		file := "f=" + rapid.StringMatching(`[a-z]{1,600}`).Draw(r, "content")
		layer, prefix := tarOf(file), rapid.SampledFrom([]string{"", "./"}).Draw(r, "prefix")
		members := []string{prefix + "l=" + string(layer), prefix + "m->l", prefix + "c=" + sampleConfig(layer), prefix + `manifest.json=[{"Config":"c","Layers":["l","m"]}]`}
		archive := tarOf(rapid.Permutation(members).Draw(r, "members")...)
		if rapid.Bool().Draw(r, "packed") {
			archive = gzipped(archive)
		}
		dir := filepath.Join(t.TempDir(), "root")
		must(0, Unpack(must(Open(stored(t, archive), t.TempDir())), dir))
		if got := listing(t, dir); !slices.Equal(got, []string{file}) {
			r.Fatalf("got %q", got)
		}
	})
}
