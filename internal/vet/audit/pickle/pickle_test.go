package pickle

import (
	"archive/zip"
	"bytes"
	"compress/zlib"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// These name a function and never call it.
const (
	plain   = "\x80\x02ccollections\nOrderedDict\nq\x00)Rq\x01."
	suspect = "\x80\x02cos\ngetcwd\n."
	legacy  = "\x80\x02" + legacyMagic + ".\x80\x02M\xe9\x03.\x80\x02}."
)

func read(name, data string) Result {
	format := Detect(name, []byte(data[:min(len(data), HeadSize)]))
	if format == None {
		return Result{}
	}
	return Scan(name, strings.NewReader(data), int64(len(data)), format)
}

func zipped(name, data string) string {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	w, _ := archive.Create(name)
	_, _ = w.Write([]byte(data))
	_ = archive.Close()
	return out.String()
}

func deflated(data string) string {
	var out bytes.Buffer
	w := zlib.NewWriter(&out)
	_, _ = w.Write([]byte(data))
	_ = w.Close()
	return out.String()
}

func array(descr, data string) string {
	header := "{'descr': '" + descr + "', 'fortran_order': False, 'shape': (1,), } \n"
	return arrayMagic + "\x01\x00" + string([]byte{byte(len(header)), 0}) + header + data
}

func TestScan(t *testing.T) {
	const caught = "[{os.getcwd 2}]"
	for _, c := range []struct {
		name, data, want string
		gap              bool
	}{
		{"plain.pkl", plain, "[]", false},
		{"words.pkl", "\x80\x04\x8c\x02os\x8c\x06system\x86.", "[]", false},
		{"any-name.txt", suspect, caught, false},
		{"protocol-0.bin", "cos\ngetcwd\n.", caught, false},
		{"padded.bin", "V" + strings.Repeat("a", HeadSize) + "\n0cos\ngetcwd\n.", caught, false},
		{"raw.bin", "X\xff\xff\xff\x00" + strings.Repeat("a", HeadSize), "[]", false},
		{"inst.pkl", "(ios\ngetcwd\n.", caught, false},
		{"memo.pkl", "\x80\x04\x8c\x02os\x940\x8c\x06getcwdq\x070h\x00h\x07\x8c\x01a(\x8c\x01b10\x93.", caught, false},
		{"escaped.pkl", "V\\u006fs\nS'get\\x63wd'\n\x93.", caught, false},
		{"computed.pkl", "\x80\x04cbuiltins\nstr\n\x8c\x02os\x85R\x8c\x06getcwd\x93.", "[{" + Hidden + " 2}]", false},
		{"dotted.pkl", "\x80\x04ctorch\nserialization.os.getcwd\n.", "[{torch.serialization.os.getcwd 2}]", false},
		{"unknown.pkl", "cmine\nModel\n.", "[{mine.Model 1}]", false},
		{"second.pkl", plain + suspect, caught, false},
		{"broken.pkl", "\x80\x02cos\ngetcwd\n\xff", caught, true},
		{"short.pkl", plain[:10], "[]", true},
		{"legacy.bin", legacy + suspect + "\x80\x02].\x80\xff", caught, false},
		{"numbers.bin", legacy + plain + "\x80\x02]." + suspect, "[]", false},
		{"zip.pt", zipped("a/DATA.PKL", suspect), caught, false},
		{"tensor.pt", zipped("a/data/0", suspect), "[]", false},
		{"objects.npz", zipped("a.npy", array("|O", suspect)), caught, false},
		{"numbers.npy", array("<f8", suspect), "[]", false},
		{"model.joblib", deflated(suspect), caught, false},
		{"packed.pt", "7z\xbc\xaf", "[]", true},
		{"site.pth", "import sys\n", "[]", false},
		{"paths.pth", "code\nlib\n../src\n", "[]", false},
	} {
		if got := read(c.name, c.data); fmt.Sprint(got.Imports) != c.want || got.Gap != "" != c.gap {
			t.Errorf("%s: got %+v, want %s and gap %v", c.name, got, c.want, c.gap)
		}
	}
}

func TestNoiseHidesNoImport(t *testing.T) {
	noise := rapid.SliceOf(rapid.SampledFrom([]string{"N0", "20", "(\x8c\x01a1", "(0", "\x94", "\x8c\x05torch\x940", "]K\x01a0", "q\x01"}))
	rapid.Check(t, func(t *rapid.T) {
		data := "\x80\x04\x8c\x02os" + strings.Join(noise.Draw(t, "first"), "") + "\x8c\x06getcwd" + strings.Join(noise.Draw(t, "second"), "") + "\x93."
		if got := read("a.pkl", data); fmt.Sprint(got) != "{[{os.getcwd 2}] 1 }" {
			t.Fatalf("got %+v", got)
		}
	})
}

func FuzzScan(f *testing.F) {
	for _, seed := range []string{plain, legacy, zipped("a/data.pkl", suspect), array("|O", suspect), deflated(plain), "S\n."} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data string) {
		if got := read("a.pkl", data); len(got.Imports) > 2*maxImports {
			t.Fatalf("%d imports", len(got.Imports))
		}
	})
}
