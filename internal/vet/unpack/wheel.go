package unpack

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"
)

const distInfoSuffix = ".dist-info"

// Wheel installs a wheel, as a file or unpacked, into the virtual environment venv, as pip would.
// guestVenv is where the guest will see venv, and pyVersion is its Python's, such as "3.11".
//
// Calls may share one venv at once, so a failed call removes nothing.
// The Digest is empty for an unpacked wheel.
func Wheel(fileOrUnpackedFolder, venv, guestVenv, pyVersion string, lim Limits) (Result, error) {
	result, err := installWheel(fileOrUnpackedFolder, venv, guestVenv, pyVersion, lim.orDefault())
	return result, cannotUnpack(fileOrUnpackedFolder, err)
}

// An installation is one wheel on its way into a virtual environment.
type installation struct {
	*tree
	python    string // "python3.11"
	shebang   string
	distInfo  string
	installed []string // for RECORD, relative to the environment
}

func installWheel(src, venv, guestVenv, pyVersion string, lim Limits) (Result, error) {
	if pyVersion == "" || strings.Trim(pyVersion, "0123456789.t") != "" {
		return Result{}, fmt.Errorf("%q is not a Python version such as 3.11", pyVersion)
	}
	wheel, err := openWheel(src, lim)
	if err != nil {
		return Result{}, err
	}
	defer wheel.Close()
	distInfo, scripts, err := surveyWheel(wheel.walk, lim)
	if err != nil {
		return Result{}, err
	}
	t, err := openTree(venv, lim)
	if err != nil {
		return Result{}, err
	}
	defer t.close()

	t.Digest = wheel.digest
	in := &installation{tree: t, python: "python" + pyVersion, shebang: "#!" + path.Join(guestVenv, "bin/python") + "\n", distInfo: distInfo}
	census := newCensus(lim)
	err = wheel.walk(func(e entry) error {
		name, err := census.admit(e)
		if err != nil || e.mode.IsDir() {
			return err
		}
		return in.place(name, e)
	})
	if err != nil {
		return Result{}, err
	}
	for _, s := range scripts {
		if err := in.add("bin/"+s.name, true, strings.NewReader(in.shebang+s.source())); err != nil {
			return Result{}, err
		}
	}
	if err := in.record(); err != nil {
		return Result{}, err
	}
	return t.Result, nil
}

func openWheel(src string, lim Limits) (*archive, error) {
	if info, err := os.Stat(src); err != nil || !info.IsDir() {
		return openArchive(src, lim)
	}
	root, err := os.OpenRoot(src)
	if err != nil {
		return nil, err
	}
	return &archive{Closer: root, walk: folderWalker(root, lim)}, nil
}

// surveyWheel checks every entry before any is written, and reads the wheel's scripts.
func surveyWheel(walk walker, lim Limits) (distInfo string, scripts []script, err error) {
	census := newCensus(lim)
	err = walk(func(e entry) error {
		name, err := census.admit(e)
		first, rest, nested := strings.Cut(name, "/")
		if err != nil || !nested || !strings.HasSuffix(first, distInfoSuffix) {
			return err
		}
		if distInfo != "" && distInfo != first {
			return fmt.Errorf("it has both %q and %q, but a wheel holds one package; build it again", distInfo, first)
		}
		distInfo = first
		if rest == "entry_points.txt" && e.mode.IsRegular() {
			scripts, err = readScripts(e)
			census.entries += len(scripts)
		}
		return err
	})
	switch {
	case err != nil:
		return "", nil, err
	case distInfo == "":
		return "", nil, errors.New("it is not a wheel, as it has no .dist-info folder; build it again")
	case census.entries > lim.Files:
		return "", nil, tooMany(lim)
	}
	return distInfo, scripts, nil
}

func (in *installation) site() string { return "lib/" + in.python + "/site-packages" }

// place installs one entry where the wheel format says that it goes.
func (in *installation) place(name string, e entry) error {
	if why := e.irregular(); why != "" {
		in.leaveOut(name, why)
		return nil
	}
	if name == in.distInfo+"/RECORD" || name == in.distInfo+"/INSTALLER" {
		return nil // an installer writes its own
	}
	scheme, rest := "purelib", name
	if first, below, nested := strings.Cut(name, "/"); nested && strings.HasSuffix(first, ".data") {
		scheme, rest, _ = strings.Cut(below, "/")
	}
	folder := in.folderFor(scheme)
	if folder == "" || rest == "" {
		return fmt.Errorf("entry %q is in none of the folders that a wheel's .data may have; build it again", name)
	}
	file, err := e.open()
	if err != nil {
		return err
	}
	defer file.Close()
	if scheme != "scripts" {
		return in.add(path.Join(folder, rest), e.executable(), file)
	}
	content, err := withShebang(file, in.shebang)
	if err != nil {
		return err
	}
	return in.add(path.Join(folder, rest), true, content)
}

func (in *installation) folderFor(scheme string) string {
	switch scheme {
	case "purelib", "platlib":
		return in.site()
	case "scripts":
		return "bin"
	case "data":
		return "."
	case "headers":
		project, _, _ := strings.Cut(in.distInfo, "-")
		return "include/site/" + in.python + "/" + project
	}
	return ""
}

// add writes one file, unless that would change which interpreter the environment runs.
func (in *installation) add(name string, executable bool, content io.Reader) error {
	reserved := []string{"pyvenv.cfg", "bin/python", "bin/python3", "bin/" + in.python}
	for root := range parents(name + "/") {
		if slices.Contains(reserved, root) {
			in.leaveOut(name, "would replace the environment's Python")
			return nil
		}
	}
	in.installed = append(in.installed, name)
	return in.write(name, executable, content)
}

// record lists the installed files for importlib.metadata. The format lets hashes and sizes be empty.
func (in *installation) record() error {
	folder := path.Join(in.site(), in.distInfo)
	if err := in.add(folder+"/INSTALLER", false, strings.NewReader("belljar\n")); err != nil {
		return err
	}
	var rows [][]string
	for _, name := range append(in.installed, folder+"/RECORD") {
		relative, inSite := strings.CutPrefix(name, in.site()+"/")
		if !inSite {
			relative = "../../../" + name
		}
		rows = append(rows, []string{relative, "", ""})
	}
	var text bytes.Buffer
	if err := csv.NewWriter(&text).WriteAll(rows); err != nil {
		return err
	}
	return in.write(folder+"/RECORD", false, &text)
}
