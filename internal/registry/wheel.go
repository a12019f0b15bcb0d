package registry

import (
	"cmp"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

// fileVersion returns the version in the name of a project's wheel or source
// distribution, or "" for any other file.
func fileVersion(project, filename string) string {
	if !validFilePart(filename) {
		return ""
	}
	if w, ok := parseWheel(filename); ok {
		if normalizePyPI(w.name) != project {
			return ""
		}
		return w.version
	}
	for _, ext := range [...]string{".tar.gz", ".tgz", ".zip", ".tar.bz2", ".tar.xz"} {
		stem, ok := strings.CutSuffix(filename, ext)
		// Older names and versions both have dashes, so try each.
		for i := 0; ok && i < len(stem); i++ {
			if stem[i] == '-' && normalizePyPI(stem[:i]) == project {
				return stem[i+1:]
			}
		}
	}
	return ""
}

// wheel is what a wheel's file name says.
type wheel struct {
	name, version            string
	build                    int
	pythons, abis, platforms []string
}

func parseWheel(filename string) (wheel, bool) {
	stem, ok := strings.CutSuffix(filename, ".whl")
	parts := strings.Split(stem, "-")
	n := len(parts)
	if !ok || n != 5 && n != 6 {
		return wheel{}, false
	}
	w := wheel{
		name: parts[0], version: parts[1],
		pythons: strings.Split(parts[n-3], "."), abis: strings.Split(parts[n-2], "."), platforms: strings.Split(parts[n-1], "."),
	}
	if n == 6 {
		w.build = leadingNumber(parts[2])
	}
	return w, true
}

// runsOnLinux reports whether some Python on Linux on arch could use the wheel.
func (w wheel) runsOnLinux(arch string) bool {
	return slices.ContainsFunc(w.platforms, func(platform string) bool {
		return platform == "any" || strings.Contains(platform, "linux") && strings.HasSuffix(platform, "_"+machine(arch))
	})
}

// needsOtherThan reports whether the wheel is bound to other minor versions of CPython than python's.
func (w wheel) needsOtherThan(python string) bool {
	rest, known := strings.CutPrefix(python, "3.")
	return known && !slices.ContainsFunc(w.abis, func(abi string) bool {
		minor, bound := strings.CutPrefix(abi, "cp3")
		return !bound || leadingNumber(minor) == leadingNumber(rest)
	})
}

// rank orders the wheels that CPython 3.minor can use with glibc, the best
// highest, and is 0 for the rest. A negative minor means that it is unknown.
func (w wheel) rank(minor int, arch string) int {
	python, platform := 0, 0
	for _, tag := range w.pythons {
		for _, abi := range w.abis {
			python = max(python, pythonRank(tag, abi, minor))
		}
	}
	for _, tag := range w.platforms {
		platform = max(platform, platformRank(tag, arch))
	}
	if python == 0 || platform == 0 {
		return 0
	}
	return python*1000 + platform
}

func pythonRank(tag, abi string, minor int) int {
	digits, cpython := strings.CutPrefix(tag, "cp3")
	if !cpython {
		var generic bool
		if digits, generic = strings.CutPrefix(tag, "py3"); !generic {
			return 0
		}
	}
	built, err := strconv.Atoi(cmp.Or(digits, "0"))
	if err != nil || built < 0 || built > 99 || minor >= 0 && built > minor {
		return 0
	}
	// Each kind of wheel is ranked for a known Python, where the most specific
	// is best, and for an unknown one, where the most portable is.
	var known, unknown int
	switch sameMinor := built == minor || minor < 0; {
	case cpython && sameMinor && (abi == tag || abi == tag+"m"):
		known, unknown = 4, 1
	case cpython && abi == "abi3":
		known, unknown = 3, 3
	case cpython && sameMinor && abi == "none":
		known, unknown = 2, 2
	case !cpython && abi == "none":
		known, unknown = 1, 4
	default:
		return 0
	}
	if minor < 0 {
		return unknown*100 + built
	}
	return known*100 + built
}

// platformRank prefers the oldest glibc, since we do not know the sandbox's.
func platformRank(tag, arch string) int {
	if tag == "any" {
		return 1
	}
	family, ok := strings.CutSuffix(tag, "_"+machine(arch))
	if !ok {
		return 0
	}
	switch family {
	case "linux":
		return 2
	case "manylinux1":
		family = "manylinux_2_5"
	case "manylinux2010":
		family = "manylinux_2_12"
	case "manylinux2014":
		family = "manylinux_2_17"
	}
	if glibc, ok := strings.CutPrefix(family, "manylinux_2_"); ok {
		return 999 - min(leadingNumber(glibc), 900)
	}
	return 0
}

// machine turns a GOARCH into the name that wheels use.
func machine(arch string) string {
	switch arch = cmp.Or(arch, runtime.GOARCH); arch {
	case "amd64":
		return "x86_64"
	case "arm64":
		return "aarch64"
	case "386":
		return "i686"
	case "arm":
		return "armv7l"
	case "loong64":
		return "loongarch64"
	}
	return arch
}

func leadingNumber(s string) int {
	rest := strings.TrimLeft(s, "0123456789")
	n, _ := strconv.Atoi(s[:len(s)-len(rest)])
	return n
}
