package engine

import (
	"time"

	"github.com/awsinfra/awsinfra/internal/awsapi"
	"github.com/awsinfra/awsinfra/plan"
)

// A load balancer with a hundred target groups takes more reads than ELB's bucket holds. Rather
// than keep its worker until the bucket has refilled, the pass returns, and the next one reads on.

const (
	// readPatience is how long into its reads a pass still waits for a rate limit.
	readPatience = 5 * time.Second
	// maxPause is how soon the next pass must come for the replies to be of use.
	maxPause = 15 * time.Second
	// maxPausedReads is how long reads may be spread over passes. The next pass then finishes them.
	maxPausedReads = time.Minute
)

// pausedReads is what the passes so far have read of a full read.
type pausedReads struct {
	replies       *awsapi.Replies
	began, paused time.Time
	subject       subject
}

// resume takes up the reads that the last pass left unfinished, if they are recent and of the same job.
func (p *pass) resume() bool {
	paused := p.reader.recent.paused
	if paused == nil || time.Since(paused.paused) > maxPause || !p.isAbout(paused.subject) {
		return false
	}
	// Whether a window is over goes by when the reads began, or a resource that they missed would pass for gone too soon.
	p.replies, p.readAt, p.reader = paused.replies, paused.began, p.newReader(paused.began)
	return true
}

// limitReads lets the pass's reads be cut short, unless the next pass might never make up for that: with
// a new Service for each pass, say, or a caller that came back too late the last time.
func (p *pass) limitReads(resumed bool) {
	if !p.reader.firstPass && (p.reader.recent.paused == nil || resumed && time.Since(p.readAt) < maxPausedReads) {
		p.replies = p.replies.Until(time.Now().Add(readPatience))
	}
	p.runtime.memory.update(p.reader.Owner, func(recent *recentWrites) { recent.paused = nil })
}

// pause ends a pass whose reads were cut short.
func (p *pass) pause() plan.Result {
	paused := &pausedReads{replies: p.replies.Until(time.Time{}), began: p.readAt, paused: time.Now(), subject: p.subjectWith(p.loaded)}
	p.runtime.memory.update(p.reader.Owner, func(recent *recentWrites) { recent.paused = paused })
	return p.putOff(maxThrottleWait)
}
