package strategy

import "errors"

// transact runs one attempt at a step. The step stands if it succeeds and the
// members are the same after it; otherwise the given variables get their values back.
// It returns redo if the members changed, whatever else went wrong: an error
// that the change did not cause will come again.
func (s *Strategy) transact(variables map[string]*variable, step func() error) (redo bool, err error) {
	for _, v := range variables {
		v.backUp()
	}
	size := s.Size()
	s.stepping, s.deferred = true, nil
	err = step()
	s.stepping = false
	redo = s.Size() != size && s.gone() == nil
	if err != nil || redo {
		for _, v := range variables {
			v.rollBack()
		}
	}
	return redo, err
}

// onceItStands puts off an effect until the step under way stands, if there is one.
func (w *worker) onceItStands(effect func() error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.stepping {
		return effect()
	}
	w.deferred = append(w.deferred, effect)
	return nil
}

// commit has the effects of a step that stands.
func (w *worker) commit() (err error) {
	for _, effect := range w.deferred {
		err = errors.Join(err, effect())
	}
	return err
}
