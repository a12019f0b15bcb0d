package agent

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// A mark tells which job started a process. It is kept as the limit on resident memory, which no
// kernel enforces and every child inherits, through setsid, a cleared environment and the death
// of its parent. A program can shed it, so it is for tidying up and not for confinement.
// 0 is no mark.
type mark uint64

// A mark's low bits count the lines that a shell has run.
const lineBits = 24

func jobMark(number uint64) mark { return mark(1<<62 | number<<lineBits) }

func (m mark) line(number uint64) mark { return m | mark(1+number%(1<<lineBits-1)) }

// covers says whether other is m, or the mark of one of its lines.
func (m mark) covers(other mark) bool { return m == other || m == other>>lineBits<<lineBits }

func (m mark) put(pid int) error {
	limit := unix.Rlimit{Cur: uint64(m), Max: unix.RLIM_INFINITY}
	if m == 0 {
		limit.Cur = unix.RLIM_INFINITY
	}
	return unix.Prlimit(pid, unix.RLIMIT_RSS, &limit, nil)
}

// signal reaches every process that has the mark, but for one.
func (m mark) signal(number unix.Signal, except int) {
	seen := map[int]bool{os.Getpid(): true, except: true}
	// A process may fork between the listing and its death, so a killing goes on until nothing is new.
	for round, again := 0, true; again && round < 100; round++ {
		again = false
		for _, pid := range allProcesses() {
			var limit unix.Rlimit
			if !seen[pid] && (unix.Prlimit(pid, unix.RLIMIT_RSS, nil, &limit) != nil || m.covers(mark(limit.Cur))) {
				seen[pid], again = true, number == unix.SIGKILL
				if limit.Cur != 0 {
					_ = unix.Kill(pid, number)
				}
			}
		}
	}
}

func allProcesses() (pids []int) {
	proc, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer proc.Close()
	names, _ := proc.Readdirnames(0)
	for _, name := range names {
		if pid, err := strconv.Atoi(name); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}
