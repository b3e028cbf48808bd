package cli

import (
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
)

// progress opens inputs and says things on standard error. On a terminal, work
// that takes more than a moment also gets a bar there.
type progress struct {
	read atomic.Int64
	stop func()

	mu  sync.Mutex
	out io.Writer // the bar's container while there is one, which prints above it
}

const (
	progressDelay = 300 * time.Millisecond
	progressTick  = 100 * time.Millisecond
)

// startProgress must be followed by stop. A bar would garble output on the same
// terminal, so a command that writes any passes usesStdout.
func startProgress(names []string, usesStdout bool) *progress {
	p := &progress{out: os.Stderr, stop: func() {}}
	if !isTerminal(os.Stderr) || usesStdout && isTerminal(os.Stdout) {
		return p
	}
	done, finished := make(chan struct{}), make(chan struct{})
	p.stop = sync.OnceFunc(func() {
		close(done)
		<-finished
	})
	go func() {
		defer close(finished)
		select {
		case <-done:
		case <-time.After(progressDelay):
			p.draw(totalSize(names), done)
		}
	}()
	return p
}

// totalSize returns 0 if any input's size is unknown.
func totalSize(names []string) (total int64) {
	for _, name := range names {
		info, err := os.Stat(name)
		if name == stdinName {
			info, err = os.Stdin.Stat()
		}
		if err != nil || !info.Mode().IsRegular() {
			return 0
		}
		total += info.Size()
	}
	return total
}

func (p *progress) draw(total int64, done <-chan struct{}) {
	bars := mpb.New(mpb.WithOutput(os.Stderr), mpb.WithWidth(50), mpb.WithRefreshRate(progressTick))
	var bar *mpb.Bar
	if total > 0 {
		// One byte more than there is keeps the bar up while the output is synced.
		bar = bars.AddBar(total+1, mpb.PrependDecorators(decor.CountersKibiByte("% .0f / % .0f")), mpb.AppendDecorators(decor.Percentage()))
	} else {
		bar = bars.AddSpinner(0, mpb.PrependDecorators(decor.CurrentKibiByte("% .0f")))
	}
	p.redirect(bars)
	for tick := time.Tick(progressTick); ; {
		bar.SetCurrent(p.read.Load())
		select {
		case <-tick:
		case <-done:
			p.redirect(os.Stderr)
			bar.Abort(true)
			bars.Wait()
			return
		}
	}
}

func (p *progress) redirect(w io.Writer) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.out = w
}

func (p *progress) say(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	report(p.out, text)
}

func (p *progress) open(name string) (io.ReadCloser, error) {
	r, err := openInput(name)
	if err != nil {
		return nil, err
	}
	return counted{r, &p.read}, nil
}

type counted struct {
	io.ReadCloser
	total *atomic.Int64
}

func (c counted) Read(p []byte) (int, error) {
	n, err := c.ReadCloser.Read(p)
	c.total.Add(int64(n))
	return n, err
}
