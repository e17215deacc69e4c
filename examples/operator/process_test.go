package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	runtimecontroller "sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/recorder"

	"github.com/awsinfra/awsinfra/examples/operator/api/v1alpha1"
	"github.com/awsinfra/awsinfra/examples/operator/controller"
	"github.com/awsinfra/awsinfra/throttle"
)

// process is a running operator, with a record of what it does to the API server.
type process struct {
	ctrl.Manager
	site *site
	// interrupt asks it to stop, and stop also waits for that.
	interrupt, stop func()
	// cut makes its writes fail, as if it had died, but for those of the lease.
	cut atomic.Bool
	// frozen, while it is locked, keeps the cache from learning that objects have changed.
	frozen sync.RWMutex

	mu     sync.Mutex
	writes []string
	begun  map[types.UID]bool // By the ID of a reconcile.
	passes map[string]int     // By object name.
	blank  map[string]int     // The passes that were given an object with no status.
}

// settings parses flags, after some that suit a test.
func (s *site) settings(args ...string) *settings {
	s.t.Helper()
	flags := flag.NewFlagSet("operator", flag.ContinueOnError)
	parsed := declareFlags(flags)
	require.NoError(s.t, flags.Parse(append([]string{"--namespace", s.namespace, "--resync", "250ms"}, args...)))
	parsed.manager.Controller.SkipNameValidation = new(true) // One program runs many operators.
	// A busy machine must not cost a leader its lease.
	parsed.manager.LeaseDuration, parsed.manager.RenewDeadline = new(2*patience), new(patience)
	parsed.manager.RetryPeriod = new(250 * time.Millisecond)
	parsed.manager.GracefulShutdownTimeout = new(patience)
	return parsed
}

// background runs a function until the test ends, or is told to.
func (s *site) background(run func(context.Context) error) (interrupt, stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		assert.NoError(s.t, <-done)
	})
	s.t.Cleanup(stop)
	return cancel, stop
}

// start runs an operator on the site's account.
func (s *site) start(args ...string) *process {
	s.t.Helper()
	p := s.prepare(args...)
	p.launch()
	return p
}

func (p *process) launch() { p.interrupt, p.stop = p.site.background(p.Start) }

func (s *site) prepare(args ...string) *process {
	s.t.Helper()
	p := &process{site: s, begun: map[types.UID]bool{}, passes: map[string]int{}, blank: map[string]int{}}
	kube := rest.CopyConfig(s.server.operator)
	kube.Wrap(func(next http.RoundTripper) http.RoundTripper { return transport{p, next} })
	settings := s.settings(args...)
	var err error
	p.Manager, err = settings.newManager(kube)
	require.NoError(s.t, err)
	settings.controllers.AWS, settings.controllers.Limiter = s.cloud.Config(), throttle.Unlimited()
	require.NoError(s.t, controller.Setup(p, settings.controllers))
	return p
}

func (p *process) note(write string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.writes = append(p.writes, write)
}

// takeWrites returns the writes and events since it was last called.
func (p *process) takeWrites() (writes []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	writes, p.writes = p.writes, nil
	return writes
}

func (p *process) passCounts() map[string]int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return maps.Clone(p.passes)
}

// awaitPasses waits until each object has had n whole passes from now.
func (p *process) awaitPasses(n int, objects ...client.Object) {
	p.site.t.Helper()
	before := p.passCounts()
	eventually(p.site.t, func() error {
		now := p.passCounts()
		for _, obj := range objects {
			if begun := now[obj.GetName()] - before[obj.GetName()]; begun <= n {
				return fmt.Errorf("%s has begun %d passes", obj.GetName(), begun)
			}
		}
		return nil
	})
}

func (p *process) GetClient() client.Client { return passCounter{p.Manager.GetClient(), p} }

type passCounter struct {
	client.Client
	p *process
}

// Get counts the first read of each reconcile, which is of its object.
func (c passCounter) Get(ctx context.Context, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
	err := c.Client.Get(ctx, key, obj, opts...)
	c.p.mu.Lock()
	defer c.p.mu.Unlock()
	if id := runtimecontroller.ReconcileIDFromContext(ctx); id != "" && !c.p.begun[id] {
		c.p.begun[id] = true
		if c.p.passes[key.Name]++; len(obj.(v1alpha1.Object).CommonStatus().Conditions) == 0 {
			c.p.blank[key.Name]++
		}
	}
	return err
}

func (p *process) GetEventRecorder(name string) recorder.EventRecorder {
	return eventCounter{p.Manager.GetEventRecorder(name), p}
}

// eventCounter notes events as they are raised, since they are sent some time later.
type eventCounter struct {
	recorder.EventRecorder
	p *process
}

func (c eventCounter) Eventf(regarding, related runtime.Object, eventType, reason, action, note string, args ...any) {
	c.p.note("event " + reason + ": " + fmt.Sprintf(note, args...))
	c.EventRecorder.Eventf(regarding, related, eventType, reason, action, note, args...)
}

type transport struct {
	p    *process
	next http.RoundTripper
}

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	path := request.URL.Path
	if request.Method != http.MethodGet && !strings.Contains(path, "/leases") && !strings.Contains(path, "/events") {
		if t.p.cut.Load() {
			return nil, errors.New("the process has died")
		}
		t.p.note(request.Method + " " + path)
	}
	response, err := t.next.RoundTrip(request)
	if err == nil && request.URL.Query().Get("watch") == "true" {
		response.Body = &laggingWatch{ReadCloser: response.Body, events: bufio.NewReader(response.Body), frozen: &t.p.frozen}
	}
	return response, err
}

// laggingWatch holds a watch up at its next change for as long as frozen is locked.
type laggingWatch struct {
	io.ReadCloser
	events *bufio.Reader
	frozen *sync.RWMutex
	unread []byte
}

func (w *laggingWatch) Read(buffer []byte) (n int, err error) {
	if len(w.unread) == 0 {
		if w.unread, err = w.events.ReadBytes('\n'); err != nil {
			return 0, err
		}
		if bytes.HasPrefix(w.unread, []byte(`{"type":"MODIFIED"`)) {
			w.frozen.RLock()
			defer w.frozen.RUnlock()
		}
	}
	n = copy(buffer, w.unread)
	w.unread = w.unread[n:]
	return n, nil
}
