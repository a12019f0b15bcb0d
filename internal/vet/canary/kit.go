package canary

import "slices"

// A kit is the memory that one search lends to the next.
type kit struct {
	squeezed []byte
	spare    [][]byte
	decompressors
}

// maxKept is the largest buffer that outlives its search.
const maxKept = 1 << 20

// borrow returns an empty buffer, to be given back after it has grown.
func (k *kit) borrow() []byte {
	if len(k.spare) == 0 {
		return nil
	}
	buf := k.spare[len(k.spare)-1]
	k.spare = k.spare[:len(k.spare)-1]
	return buf[:0]
}

func (k *kit) giveBack(buf []byte) { k.spare = append(k.spare, buf) }

// release lets go of the caller's data and of everything large.
func (k *kit) release() {
	k.spare = slices.DeleteFunc(k.spare, func(buf []byte) bool { return cap(buf) > maxKept })
	if cap(k.squeezed) > maxKept {
		k.squeezed = nil
	}
	k.source.Reset(nil)
	k.zstd = nil
}
