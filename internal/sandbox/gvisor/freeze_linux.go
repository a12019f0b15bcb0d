package gvisor

import (
	"context"

	"gvisor.dev/gvisor/runsc/boot/sentryapi"
)

func (i *instance) Freeze(ctx context.Context, on bool) error {
	if err := i.takeFloor(ctx); err != nil {
		return err
	}
	return await(ctx, func() error {
		defer func() { <-i.floor }()
		// The kernel counts its pauses, and would end at one resumption too many.
		if i.frozen == on {
			return nil
		}
		method := sentryapi.ContMgrResume
		if i.frozen = on; on {
			method = sentryapi.ContMgrPause
		}
		return call(i.socket, method, nil, nil)
	})
}
