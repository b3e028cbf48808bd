package operator

import (
	"context"

	"github.com/sheaf-engine/sheaf/internal/messagebox"
)

// Backup copies the MessageBox to a new folder. In the copy every send port is stopped,
// since what waits in it will mostly have been sent by the time that it is restored.
func (o *Operator) Backup(ctx context.Context, dir string) error {
	app, err := o.app()
	if err != nil {
		return err
	}
	var ports []messagebox.Subject
	for _, name := range app.SendPorts() {
		ports = append(ports, messagebox.Subject{Kind: messagebox.SendPort, Name: name})
	}
	return o.withStore(func(box *messagebox.Box) error {
		return box.Backup(dir, func(copied *messagebox.Box) error {
			return copied.SetStopped(&messagebox.Change{Who: actor(ctx), What: "stopped", Subject: "every send port, in a backup"}, ports, true)
		})
	})
}
