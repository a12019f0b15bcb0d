package audit

import (
	"bytes"
	"encoding/json"
	"io"
	"path"
	"slices"
	"strings"

	"belljar/internal/text"
	"belljar/internal/vet/audit/facts"
	"belljar/internal/vet/audit/pickle"
)

// readPickle says what loading a file would import, if it holds pickles.
func (f *file) readPickle(in io.ReaderAt) {
	head := make([]byte, min(f.size, pickle.HeadSize))
	n, _ := in.ReadAt(head, 0)
	format := pickle.Detect(f.Path, head[:n])
	if format == pickle.None {
		return
	}
	found := pickle.Scan(f.Path, in, f.size, format)
	if found.Pickles == 0 && found.Gap == "" && len(found.Imports) == 0 {
		return
	}
	if f.Language == binary || f.Language == plainText {
		f.Language, f.Gap = facts.Pickle, nil
	}
	if found.Gap != "" {
		f.Gap = &facts.Gap{Why: found.Gap}
	}
	names := map[pickle.Risk][]string{}
	for _, imported := range found.Imports {
		names[imported.Risk] = append(names[imported.Risk], text.Cut(imported.Name, 100))
	}
	if list := names[pickle.Dangerous]; list != nil {
		f.Remarks = append(f.Remarks, facts.Remark{Code: "unsafe_pickle", Why: "is a pickle that, when loaded, can call " + text.List(list, 5)})
	}
	if list := names[pickle.Unknown]; list != nil {
		f.Remarks = append(f.Remarks, facts.Remark{Code: "unknown_pickle_import", Why: "is a pickle that, when loaded, imports " + text.List(list, 5)})
	}
}

// readModelConfig notes the code that trust_remote_code would run.
func (f *file) readModelConfig(src *source) {
	if !strings.HasSuffix(path.Base(f.Path), "config.json") || f.size > maxManifest {
		return
	}
	var config map[string]any
	if json.Unmarshal(src.data, &config) != nil && !bytes.Contains(src.data, []byte(`"auto_map"`)) {
		return // Python's parser takes NaN, where ours does not.
	} else if config != nil && config["auto_map"] == nil && config["custom_pipelines"] == nil {
		return
	}
	classes := stringsIn([]any{config["auto_map"], config["custom_pipelines"]})
	slices.Sort(classes)
	line := src.lineAt(max(0, bytes.Index(src.data, []byte(`"auto_map"`))))
	f.Remarks = append(f.Remarks, facts.Remark{
		Code: "model_code", Line: line, Snippet: src.snippet(line, 0), Why: "asks for the model's own code to be run when it is loaded",
	})
	for _, class := range classes {
		if repository, _, elsewhere := strings.Cut(class, "--"); elsewhere {
			f.Gap = &facts.Gap{Line: line, Why: "the code that it names is in another repository, hf:" + text.Cut(repository, 100)}
		}
	}
}
