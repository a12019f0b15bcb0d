package pickle

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

const (
	opProto = 0x80

	maxText    = 512 // No import has a longer name.
	maxItems   = 4 << 20
	maxSteps   = 200 << 20
	maxImports = 200
)

var (
	errShort = errors.New("it ends early")
	errLimit = errors.New("it is larger than belljar reads")
	errStack = errors.New("an opcode finds nothing on the stack")
)

// machine follows the unpickler's stack and memo. It knows only short strings; all else is "".
type machine struct {
	r     *bufio.Reader
	stack []string
	marks []int
	memo  map[uint64]string
	err   error
}

// one reads up to the next STOP.
func (s *scan) one(r *bufio.Reader) error {
	m := machine{r: r, memo: map[uint64]string{}}
	for m.err == nil {
		if s.steps++; s.steps > maxSteps || len(m.stack)+len(m.marks)+len(m.memo) > maxItems {
			return errLimit
		}
		op, err := r.ReadByte()
		if err != nil {
			return errShort
		}
		var module, name string
		switch op {
		case '.': // STOP
			m.pop(1)
			return m.err
		case 'c': // GLOBAL
			module, name = m.line(), m.line()
		case 'i': // INST
			module, name = m.line(), m.line()
			m.popMark()
		case 0x93: // STACK_GLOBAL
			name, module = m.pop(1), m.pop(1)
		case 0x82, 0x83, 0x84: // EXT1, EXT2, EXT4
			module, name = "copyreg_extension", strconv.FormatUint(m.number(1<<(op-0x82)), 10)
		default:
			m.step(op)
			continue
		}
		if m.push(""); m.err == nil {
			s.imported(module, name)
		}
	}
	return m.err
}

func (s *scan) imported(module, name string) {
	s.arrays = s.arrays || name == "NumpyArrayWrapper"
	found := classify(module, name)
	if found.Risk == Harmless || slices.Contains(s.Imports, found) {
		return
	}
	// A flood of unknown names must not hide a dangerous one.
	if len(s.Imports) < maxImports || found.Risk == Dangerous && len(s.Imports) < 2*maxImports {
		s.Imports = append(s.Imports, found)
	}
}

// step applies an opcode that imports nothing. The names are those of Python's pickletools.
func (m *machine) step(op byte) {
	switch op {
	case opProto:
		m.number(1)
	case 0x95: // FRAME
		m.number(8)
	case '(': // MARK
		m.marks = append(m.marks, len(m.stack))
	case 'N', ']', '}', ')', 0x88, 0x89, 0x8f, 0x97: // Constants, empty containers, NEXT_BUFFER
		m.push("")
	case 'I', 'L', 'F', 'P': // INT, LONG, FLOAT, PERSID
		m.line()
		m.push("")
	case 'K', 'M', 'J', 'G': // BININT1, BININT2, BININT, BINFLOAT
		m.number(1 << strings.IndexByte("KMJG", op))
		m.push("")
	case 'S': // STRING
		text := m.line()
		m.push(unescape(text[min(1, len(text)):max(min(1, len(text)), len(text)-1)]))
	case 'V': // UNICODE
		m.push(unescape(m.line()))
	case 'U', 0x8c, 'C', 0x8a: // Strings, bytes and longs, by the width of their length
		m.push(m.text(m.number(1)))
	case 'T', 'X', 'B', 0x8b:
		m.push(m.text(m.number(4)))
	case 0x8d, 0x8e, 0x96:
		m.push(m.text(m.number(8)))
	case '0': // POP, which takes a mark if that is on top
		if len(m.marks) > 0 && m.floor() == len(m.stack) {
			m.popMark()
		} else {
			m.pop(1)
		}
	case '2': // DUP
		m.push(m.top())
	case '1', 'e', 'u', 0x90: // POP_MARK, APPENDS, SETITEMS, ADDITEMS
		m.popMark()
	case 'l', 't', 'd', 'o', 0x91: // LIST, TUPLE, DICT, OBJ, FROZENSET
		m.popMark()
		m.push("")
	case 'a', 'b': // APPEND, BUILD
		m.pop(1)
	case 's': // SETITEM
		m.pop(2)
	case 0x85, 'Q', 0x98: // TUPLE1, BINPERSID, READONLY_BUFFER
		m.replace(1)
	case 0x86, 'R', 0x81: // TUPLE2, REDUCE, NEWOBJ
		m.replace(2)
	case 0x87, 0x92: // TUPLE3, NEWOBJ_EX
		m.replace(3)
	case 'p': // PUT
		m.memo[m.decimal()] = m.top()
	case 'q':
		m.memo[m.number(1)] = m.top()
	case 'r':
		m.memo[m.number(4)] = m.top()
	case 0x94: // MEMOIZE
		m.memo[uint64(len(m.memo))] = m.top()
	case 'g': // GET
		m.push(m.memo[m.decimal()])
	case 'h':
		m.push(m.memo[m.number(1)])
	case 'j':
		m.push(m.memo[m.number(4)])
	default:
		m.fail(fmt.Errorf("0x%02x is not an opcode", op))
	}
}

func (m *machine) fail(err error) {
	if m.err == nil {
		m.err = err
	}
}

func (m *machine) push(value string) { m.stack = append(m.stack, value) }

func (m *machine) floor() int {
	if len(m.marks) == 0 {
		return 0
	}
	return m.marks[len(m.marks)-1]
}

// pop takes n values, and returns the deepest.
func (m *machine) pop(n int) (value string) {
	at := len(m.stack) - n
	if at < m.floor() {
		m.fail(errStack)
		return ""
	}
	value, m.stack = m.stack[at], m.stack[:at]
	return value
}

func (m *machine) top() string {
	value := m.pop(1)
	m.push(value)
	return value
}

func (m *machine) replace(n int) {
	m.pop(n)
	m.push("")
}

func (m *machine) popMark() {
	if len(m.marks) == 0 {
		m.fail(errStack)
		return
	}
	m.stack, m.marks = m.stack[:m.floor()], m.marks[:len(m.marks)-1]
}

func (m *machine) number(width int) uint64 {
	var whole [8]byte
	data, err := m.r.Peek(width)
	if err != nil {
		m.fail(errShort)
	}
	_, _ = m.r.Discard(copy(whole[:], data))
	return binary.LittleEndian.Uint64(whole[:])
}

func (m *machine) decimal() uint64 {
	n, err := strconv.ParseUint(strings.TrimSpace(m.line()), 10, 64)
	if err != nil {
		m.fail(errors.New("a memo key is not a plain number"))
	}
	return n
}

func (m *machine) text(length uint64) string {
	var data []byte
	var err error
	if length > maxText {
		_, err = io.CopyN(io.Discard, m.r, int64(min(length, 1<<62)))
	} else {
		data = make([]byte, length)
		_, err = io.ReadFull(m.r, data)
	}
	if err != nil {
		m.fail(errShort)
	}
	return string(data)
}

func (m *machine) line() string {
	data, err := m.r.ReadSlice('\n')
	long := len(data) > maxText
	for errors.Is(err, bufio.ErrBufferFull) {
		_, err = m.r.ReadSlice('\n')
	}
	if err != nil {
		m.fail(errShort)
	}
	if err != nil || long {
		return ""
	}
	return string(data[:len(data)-1])
}

// unescape gives "" for what it cannot undo, so that an import by that name counts as hidden.
func unescape(text string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	plain, _ := strconv.Unquote(`"` + text + `"`)
	return plain
}
