package flow

import (
	"slices"
	"strings"

	"belljar/internal/vet/audit/facts"
	"belljar/internal/vet/audit/tree"
	"belljar/internal/vet/canary"
)

// sink is a place where it matters what a value is.
type sink uint8

const (
	runsCode sink = iota
	runsCommandLine
	runsFile
	loadsModule
	reachesAddress
	sendsData
	readsFile
	readsVariable
)

// maxReaches bounds the sinks that are remembered for one parameter.
const maxReaches = 6

// drain states what it means that v gets to a sink, and returns what comes out of it.
func (a *analysis) drain(at *tree.Node, s sink, v value) value {
	a.remember(at, s, v, v.text)
	switch s {
	case runsCode:
		a.effects++
		if !a.runsForeign(at, v) && !v.exact() {
			a.state(at, facts.Fact{Kind: facts.Evals})
		}
		if v.text != "" && (a.language == JavaScript || a.language == Python) {
			a.analyzeString(at, a.language, v, nil)
		}
	case runsCommandLine:
		return a.commandLine(at, v)
	case runsFile:
		if from, ok := a.downloadAt(v.text); ok {
			a.state(at, facts.Fact{Kind: facts.RunsDownload, Name: from.get().host})
		}
	case loadsModule:
		prefix, _, open := strings.Cut(v.text, hole)
		a.state(at, facts.Fact{Kind: facts.Loads, Name: prefix, Open: open || !v.exact()})
		if remote := strings.HasPrefix(v.text, "http://") || strings.HasPrefix(v.text, "https://"); remote && at.Kind == tree.Import {
			// That is how browsers and Deno name a dependency. Node refuses it.
			a.state(at, facts.Fact{Kind: facts.Connects, Name: hostOf(v.text, false)})
		} else if remote {
			a.state(at, facts.Fact{Kind: facts.RunsDownload, Name: hostOf(v.text, false)})
		} else if v.exact() && v.taint&decoded != 0 || strings.HasPrefix(v.text, "data:") {
			a.runsForeign(at, v)
		}
		a.drain(at, runsFile, value{text: v.text})
	case reachesAddress:
		a.effects++
		host, bare := strings.CutPrefix(v.text, "//")
		host = hostOf(host, bare)
		a.state(at, facts.Fact{Kind: facts.Connects, Name: host})
		return value{taint: downloaded, open: true, origin: &origin{host: host}}
	case readsFile:
		return a.readFile(at, v)
	case readsVariable:
		if v.exact() {
			return a.readVariable(at, v.text)
		}
	}
	return value{}
}

// remember notes that the parameters in v get to a sink, for the function's callers.
func (a *analysis) remember(at *tree.Node, s sink, v value, around string) {
	for _, p := range v.params {
		known := slices.ContainsFunc(p.sinks, func(r reach) bool { return r.sink == s && r.at == at })
		if !known && len(p.sinks) < maxReaches {
			p.sinks = append(p.sinks, reach{s, at, around})
			a.learned = a.learned || p.used
		}
	}
}

// follow takes an argument to a sink that its parameter reaches.
func (a *analysis) follow(caller *tree.Node, r reach, arg value) {
	if r.sink == sendsData {
		a.send(r.at, r.around, arg.whole())
		return
	}
	if r.around != "" {
		// With several holes there is no telling which is the argument's.
		filled := r.around
		if strings.Count(filled, hole) == 1 && arg.text != "" {
			filled = strings.Replace(filled, hole, arg.text, 1)
		}
		arg = value{text: filled, varies: arg.varies}.with(arg)
	}
	at := r.at
	if r.sink == readsVariable || r.sink == reachesAddress {
		at = caller // That is where the name is written.
	}
	if r.sink == runsCode && arg.taint&(downloaded|decoded) == 0 {
		arg = arg.traces() // That it evaluates has been stated already.
	}
	a.drain(at, r.sink, arg)
}

// runsForeign states that code which is run was downloaded or decoded, if it was.
func (a *analysis) runsForeign(at *tree.Node, code value) bool {
	switch {
	case code.taint&downloaded != 0:
		a.state(at, facts.Fact{Kind: facts.RunsDownload, Name: code.origin.get().host})
	case code.taint&decoded != 0:
		a.state(at, facts.Fact{Kind: facts.RunsDecoded, Detail: strings.ReplaceAll(code.text[:min(len(code.text), 300)], hole, "…")})
	default:
		return false
	}
	return true
}

// commandLine is a string that is handed to a shell.
func (a *analysis) commandLine(at *tree.Node, line value) value {
	a.effects++
	// A downloaded word inside a fixed command is an argument, not code.
	if fixed := strings.TrimSpace(line.text); fixed == "" || strings.HasPrefix(fixed, hole) || line.exact() && line.taint&decoded != 0 {
		a.runsForeign(at, line)
	}
	if line.text == "" {
		a.state(at, facts.Fact{Kind: facts.Runs, Shell: true})
		return value{taint: machine}
	}
	words := strings.Fields(line.text)
	for i, word := range words[:min(len(words), 8)] {
		if from, ok := a.downloadAt(strings.Trim(word, `"'`)); ok && i > 0 && interpreterOf(words[i-1]) != "" {
			a.state(at, facts.Fact{Kind: facts.RunsDownload, Name: from.get().host})
		} else if ok && i == 0 {
			a.state(at, facts.Fact{Kind: facts.RunsDownloadedFile, Name: from.get().host})
		}
	}
	output := value{taint: machine}
	line.text = strings.ReplaceAll(line.text, facts.Self, selfWord)
	a.analyzeString(at, Shell, line, func(f *facts.Fact) {
		f.Shell = f.Kind == facts.Runs
		if f.Kind == facts.Connects {
			output = output.with(value{taint: downloaded, origin: &origin{host: f.Name}})
		}
	})
	return output
}

func (a *analysis) readFile(at *tree.Node, path value) value {
	a.state(at, facts.Fact{Kind: facts.ReadsFile})
	content := value{taint: opaque}
	if from, ok := a.downloadAt(path.text); ok {
		content = value{taint: downloaded, origin: from}
	}
	if strings.HasPrefix(path.text, "/proc/") || strings.HasPrefix(path.text, "/sys/") {
		if content.taint = machine; strings.HasSuffix(path.text, "/environ") {
			content.taint = environment
		}
	}
	if secret := secretFileIn(path.text); secret != "" {
		a.state(at, facts.Fact{Kind: facts.ReadsSecret, Name: secret, Detail: strings.ReplaceAll(path.text, hole, "…")})
		content = value{taint: secretFile, origin: &origin{secret: secret}}
	}
	return content
}

// writeFile returns the file, as something that can be written to further.
func (a *analysis) writeFile(at *tree.Node, path, data value) value {
	a.effects++
	a.state(at, facts.Fact{Kind: facts.WritesFile})
	file := value{text: path.text, open: true}
	a.writeTo(at, file, data)
	return file
}

// pour puts data into a stream, if that is a file, a connection or an interpreter's input.
func (a *analysis) pour(at *tree.Node, stream, data value) {
	if strings.HasPrefix(stream.path, awaitsCode) {
		a.runsForeign(at, data)
	} else if stream.open {
		a.writeTo(at, stream, data)
	}
}

// writeTo puts data into a file or a connection.
func (a *analysis) writeTo(at *tree.Node, target, data value) {
	if target.taint&downloaded != 0 {
		a.send(at, target.origin.get().host, data)
		return
	}
	if _, known := a.downloadAt(target.text); data.taint&downloaded != 0 && !known && len(strings.Trim(target.text, hole+"/")) > 1 {
		a.downloads[strings.TrimPrefix(target.text, "./")], a.learned = data.origin, true
	}
}

func (a *analysis) send(at *tree.Node, host string, data value) {
	a.remember(at, sendsData, data, host)
	if data.taint&environment != 0 {
		a.state(at, facts.Fact{Kind: facts.Sends, Name: host, Detail: facts.Environment})
	} else if data.taint&secrets != 0 {
		a.state(at, facts.Fact{Kind: facts.Sends, Name: host, Detail: data.origin.get().secret})
	}
}

func (a *analysis) readVariable(at *tree.Node, name string) value {
	if len(name) > 100 {
		return value{}
	}
	a.state(at, facts.Fact{Kind: facts.ReadsEnv, Name: name})
	switch {
	case name == "HOME" || name == "USERPROFILE":
		return value{text: "~"}
	case name == "USER" || name == "USERNAME" || name == "HOSTNAME" || name == "COMPUTERNAME":
		return value{taint: machine}
	case canary.IsCredential(name):
		return value{taint: secretVariable, origin: &origin{secret: name}}
	}
	return value{}
}

// downloadAt says where the file at a path came from, if a download was saved there.
func (a *analysis) downloadAt(path string) (*origin, bool) {
	from, ok := a.downloads[strings.TrimPrefix(path, "./")]
	return from, ok
}
