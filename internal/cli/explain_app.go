package cli

import (
	"cmp"
	"context"

	"github.com/sheaf-engine/sheaf/internal/engine"
	"github.com/sheaf-engine/sheaf/internal/operator"
	"github.com/sheaf-engine/sheaf/internal/pipeline"
)

func (c *explainCommand) runApp(ctx context.Context, args []string) error {
	names, err := inputNames(args)
	if err != nil {
		return err
	}
	app, err := loadApp(c.app)
	if err != nil {
		return err
	}
	path := names[0]
	if path == stdinName {
		path = ""
	}
	var x *engine.Explanation
	err = withProgress(names[0], func(in pipeline.Input) (err error) {
		x, err = app.Explain(ctx, in, path, c.location)
		return err
	})
	if err != nil {
		return err
	}
	return cmp.Or(c.print(x, func() string { return sheetOf(operator.Describe(x)) }), verdict(&x.Explanation, x.Rejected+x.Unrouted+x.SuspendedLater()))
}
