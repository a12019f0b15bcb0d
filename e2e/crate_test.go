package e2e

import (
	"crypto/sha256"
	"fmt"
	"testing"

	"belljar/report"
)

// codesByFile lists the findings above a note.
func (v vetted) codesByFile() string {
	var found []string
	for _, f := range v.Findings {
		if f.Severity != report.Note {
			found = append(found, f.Code+":"+f.File)
		}
	}
	return fmt.Sprint(sorted(found))
}

func TestCratesAreReadAndNeverBuilt(t *testing.T) {
	m := newMachine(t)
	m.setenv("CARGO_HOME", m.folder("cargo", files{
		"config.toml": "[source.crates-io]\nreplace-with = 'mirror'\n[registries.mirror]\nindex = 'sparse+" + m.registry.URL + "/index/'\n",
	}))
	m.registry.put("/index/config.json", "application/json", []byte(`{"dl": "`+m.registry.URL+`/dl"}`))
	var index []byte
	for version, more := range map[string]string{
		"1.0.0": "build = 'make/it.rs'", "1.1.0": "build = false\n[lib]\nproc-macro = true", "1.2.0": "build = false", "2.0.0": "",
	} {
		data := tarball("sample-"+version, files{
			"Cargo.toml": "[package]\nname = 'sample'\nlicense = 'MIT'\n" + more, "src/lib.rs": "", "build.rs": "fn main() {}", "make/it.rs": "fn main() {}",
		})
		m.registry.put("/dl/sample/"+version+"/download", "application/gzip", data)
		index = fmt.Appendf(index, `{"name": "sample", "vers": %q, "cksum": "%x", "yanked": %v}`+"\n", version, sha256.Sum256(data), version == "2.0.0")
	}
	m.registry.put("/index/sa/mp/sample", "text/plain", index)
	for version, want := range map[string]string{
		"": "[]", "@1.0.0": "[install_script:make/it.rs]", "@1.1.0": "[install_script:src/lib.rs]", "@2.0.0": "[deprecated: install_script:build.rs]",
	} {
		v := m.vet("crates:sample" + version)
		v.examined(report.Static, "neither built nor run")
		equal(t, version, v.codesByFile(), want)
	}
	m.belljar("vet", "crates:lost").exits(2, "check its name")
	m.registry.put("/dl/sample/1.2.0/download", "application/gzip", []byte("changed"))
	m.belljar("vet", "crates:sample").exits(1, "integrity_mismatch")
}
