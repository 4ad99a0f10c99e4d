package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
)

// peers is what a source knows of its entry in the Secret. The entry is what all
// replicas hold in force: it goes before the data folder.
type peers struct {
	// entry is as it was last read or written.
	entry []byte
	// read is true once the Secret has been read.
	read bool
	// ahead says why the entry, though intact, cannot be put in force here, as
	// when a later version wrote it.
	ahead error
	// err is that of the last attempt to get in step.
	err error
}

// follow puts in force what another replica has accepted, or gives the Secret
// what it has lost.
func (s *source) follow(ctx context.Context) {
	if s.Secret == nil {
		return
	}
	err := s.getInStep(ctx)
	if err != nil && ctx.Err() == nil && message(err) != message(s.peers.err) {
		s.log.Warn("cannot share accepted content with other replicas", "error", err)
	}
	s.peers.err = err
}

func (s *source) getInStep(ctx context.Context) error {
	entry, err := s.Secret.read(ctx, s.spec.Name)
	if err != nil {
		return err
	}
	if s.peers.read = true; len(entry) > 0 && bytes.Equal(entry, s.peers.entry) && s.peers.err == nil {
		return nil
	}
	s.peers.entry, s.peers.ahead = entry, nil
	shared, err := decodeEntry(s.spec.Name, entry)
	switch {
	case errors.Is(err, errCorrupted) && s.accepted != nil:
		// Every replica tries, and one of them comes first.
		if err := s.share(ctx, s.accepted); err != nil && !errors.Is(err, errOvertaken) {
			return fmt.Errorf("the accepted content %w", err)
		}
		return nil
	case len(entry) == 0:
		return nil
	case err == nil:
		err = s.adopt(ctx, shared)
	}
	if err != nil {
		s.peers.ahead = fmt.Errorf("the entry of this source in %s: %w", s.Secret, err)
		// The next poll then brings content with which to replace the entry.
		s.forgetLatest()
	}
	return nil
}

// adopt does not judge the content again: a replica that came to another verdict
// would go on with other policies than its peers.
func (s *source) adopt(ctx context.Context, shared *record) error {
	if s.accepted.is(shared.id(), shared.Namespace, shared.Path) {
		return nil
	}
	r := s.candidate
	if !r.is(shared.id(), shared.Namespace, shared.Path) {
		var err error
		if r, err = decodeKept(ctx, s.Pipeline.Catalog(), shared); err != nil {
			return err
		}
	}
	r.AcceptedAt = shared.AcceptedAt
	// What this replica has fetched may be older, and must not be promoted over it.
	s.forgetLatest()
	s.enact(r)
	s.latest, s.state, s.nextEdit = r.id(), StateAccepted, nil
	s.log.Info("accepted content taken from another replica", "revision", r.id())
	if s.storageErr = s.dir.save(&r.record); s.storageErr != nil {
		s.log.Warn("the accepted content cannot be written to the data folder", "error", s.storageErr)
	}
	s.clusterChanged() // for the survey
	return nil
}

// share makes r the source's entry, unless another replica has written since
// this one last read it.
func (s *source) share(ctx context.Context, r *revision) error {
	if s.Secret == nil {
		return nil
	}
	entry, err := s.Secret.replace(ctx, s.peers.entry, r, func(name string) bool { return s.all()[name] != nil })
	if err == nil {
		s.peers = peers{entry: entry, read: true}
	}
	return err
}

// unreadiness says why another replica may hold policies of this source that this
// one lacks, or is empty. Anybody may read it, so it quotes no content and no URL.
func (s *source) unreadiness(state State) string {
	switch {
	case s.peers.ahead != nil:
		return "what another replica accepted cannot be read"
	case s.Secret != nil && s.addedLater:
		// Whatever a replica accepts for it arrives through the Secret. If a slip in
		// a new URL took every replica out of the Service, no policy would hold.
		return ""
	case s.Secret != nil && !s.peers.read:
		return "the Secret that the replicas share has not been read"
	case s.accepted == nil:
		return "it is " + string(state) + ", and no content of it has been accepted yet"
	}
	return ""
}
