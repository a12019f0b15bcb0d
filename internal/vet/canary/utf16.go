package canary

import "bytes"

// utf16 searches each run of characters that have a NUL between them, which is what ASCII looks
// like in UTF-16 of either byte order.
func (s *search) utf16(data []byte) {
	out := s.borrow()
	for at := 1; at < len(data); at++ {
		if data[at] != 0 {
			next := bytes.IndexByte(data[at:], 0)
			if next < 0 {
				break
			}
			at += next
		}
		out = out[:0]
		for ; at <= len(data) && s.printable[data[at-1]] != outside; at += 2 {
			out = append(out, data[at-1])
			if at == len(data) || data[at] != 0 {
				break
			}
		}
		s.decoded("UTF-16", out, true)
	}
	s.giveBack(out)
}
