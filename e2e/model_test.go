package e2e

import (
	"crypto/rand"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"belljar/report"
)

// meteredFile counts what is served of it.
type meteredFile struct {
	io.ReadSeeker
	served *atomic.Int64
}

func (f meteredFile) Read(p []byte) (int, error) {
	n, err := f.ReadSeeker.Read(p)
	f.served.Add(int64(n))
	return n, err
}

func TestAModelsPicklesAreReadWithoutItsWeights(t *testing.T) {
	m := newMachine(t)
	m.setenv("HF_ENDPOINT", m.registry.URL)
	commit, tensor := strings.Repeat("ab", 20), make([]byte, 4<<20)
	_, _ = rand.Read(tensor)
	var served atomic.Int64
	var listing []object
	for name, data := range (files{
		"config.json":       `{"auto_map": {"AutoModel": "modeling.Model"}}`,
		"modeling.py":       "class Model: pass\n",
		"model.safetensors": "weights",
		// It names a function, and never calls it.
		"examples/model.bin": string(zipped(files{"m/data.pkl": "\x80\x02cos\ngetcwd\n.", "m/data/0": string(tensor)})),
		"plain.pkl":          "\x80\x02ccollections\nOrderedDict\n)R.",
		"own.pkl":            "\x80\x02cmodeling\nModel\n.",
		"broken.pkl":         "\x80\x02}",
	}) {
		listing = append(listing, object{"rfilename": name})
		m.registry.handle("/o/m/resolve/"+commit+"/"+name, func(w http.ResponseWriter, r *http.Request) {
			http.ServeContent(w, r, name, time.Time{}, meteredFile{strings.NewReader(data), &served})
		})
	}
	m.registry.put("/api/models/o/m/revision/main", "application/json", built(json.Marshal(object{
		"sha": commit, "siblings": listing, "tags": []string{"license:mit"},
	})))
	v := m.vet("hf:o/m")
	v.examined(report.Static, "never loaded", "model.safetensors")
	equal(t, "findings", v.codesByFile(), "[coverage_gap:broken.pkl model_code:config.json unknown_pickle_import:own.pkl unsafe_pickle:examples/model.bin]")
	equal(t, "commit", v.Inventory.Commit, commit)
	equal(t, "weights fetched", m.registry.wasAsked("safetensors") || served.Load() > 1<<20, false)
	m.belljar("vet", "hf:o/lost").exits(2, "HF_TOKEN")
}
