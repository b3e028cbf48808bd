package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"
	"golang.org/x/sys/unix"
)

// runBare is the least that can put a durable file for each line in a folder: for
// each group, write under temporary names, sync the file system, and rename.
func runBare(input, dir string) error {
	data, err := os.ReadFile(input)
	if err = errors.Join(err, os.Mkdir(dir, 0o777)); err != nil {
		return err
	}
	folder, err := unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY, 0)
	n := 0
	for group := range slices.Chunk(bytes.Split(bytes.TrimSpace(data), []byte("\n")), 8192) {
		for i := 0; i < len(group) && err == nil; i++ {
			var fd int
			if fd, err = unix.Openat(folder, fmt.Sprint(".", i), unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, 0o666); err == nil {
				_, err = unix.Write(fd, group[i])
				err = errors.Join(err, unix.Close(fd))
			}
		}
		err = errors.Join(err, unix.Syncfs(folder))
		for i := 0; i < len(group) && err == nil; i, n = i+1, n+1 {
			err = unix.Renameat(folder, fmt.Sprint(".", i), folder, fmt.Sprintf("%038d.xml", n))
		}
	}
	return errors.Join(err, unix.Fsync(folder))
}

// latency drops an input a hundred times into the running application in app, and times each until its file appears.
func (b *bench) latency(input string) (median, worst result) {
	app := filepath.Join(b.work, "app")
	engine := exec.Command(filepath.Join(b.work, "sheaf"), "run", app)
	engine.Env = b.env
	watcher, err := fsnotify.NewWatcher()
	if b.err = errors.Join(b.err, err); b.err != nil {
		return median, worst
	}
	defer watcher.Close()
	if b.err = errors.Join(watcher.Add(filepath.Join(app, "out")), engine.Start()); b.err != nil {
		return median, worst
	}
	defer func() { b.err = errors.Join(b.err, engine.Process.Signal(os.Interrupt), engine.Wait()) }()
	var delays []time.Duration
	for i := range 101 { // the first waits for the start
		time.Sleep(50 * time.Millisecond)
		start, late := time.Now(), time.After(10*time.Second)
		b.err = os.Link(filepath.Join(b.work, input), filepath.Join(app, "in", fmt.Sprint(i, ".xml")))
		for arrived := false; !arrived && b.err == nil; {
			select {
			case e := <-watcher.Events:
				arrived = filepath.Ext(e.Name) == ".xml"
			case <-late:
				b.err = errors.New("a dropped file was not delivered")
			}
		}
		if delays = append(delays, time.Since(start)); b.err != nil {
			return median, worst
		}
	}
	slices.Sort(delays[1:])
	return result{wall: delays[50]}, result{wall: delays[100]}
}
