package messagebox

func (s *session) barred() error { return nil }
