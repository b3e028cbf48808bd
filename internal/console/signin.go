package console

import (
	"fmt"
	"net/http"
)

type signInPage struct {
	*visit
	Next, Who, Wrong string
	// Generated means that the token is in its usual file. Nothing more of the machine is told to a stranger.
	Generated bool
}

// turnAway sends a person to sign in, and from there to where they were going.
func (v *visit) turnAway() {
	if v.r.Method == http.MethodGet && v.r.Header.Get(refreshHeader) == "" && v.r.Header.Get("Authorization") == "" {
		http.Redirect(v.w, v.r, link("/sign-in", "next", v.Here()), http.StatusSeeOther)
		return
	}
	v.w.Header().Set("WWW-Authenticate", challenge)
	v.fail(refusal{http.StatusUnauthorized, "you are not signed in, so nothing was done; sign in from another tab, then reload this one to send it again"})
}

func (v *visit) showSignIn(status int, p signInPage) error {
	v.Title, p.visit, p.Generated = "Sign in", v, v.gate.tokens.generated
	return v.render(status, "sign-in.html", p)
}

func (v *visit) signInForm() error {
	return v.showSignIn(http.StatusOK, signInPage{Next: v.Query.Get("next")})
}

func (v *visit) signIn() error {
	form, err := v.form(smallForm)
	if err != nil {
		return err
	}
	p := signInPage{Next: form.Get("next"), Who: cleanName(form.Get("name"))}
	allowed := v.gate.check(v.r, form.Get("token"))
	switch {
	case allowed == stranger:
		p.Wrong = "That is not this console's token."
		v.w.Header().Set("WWW-Authenticate", challenge)
		return v.showSignIn(http.StatusUnauthorized, p)
	case p.Who == "":
		p.Wrong = fmt.Sprintf("Give your name, in at most %d characters.", longestName)
		return v.showSignIn(http.StatusBadRequest, p)
	}
	v.gate.signIn(v.w, v.r, p.Who, allowed)
	return v.done(p.Next, "")
}

func (v *visit) signOut() error {
	v.gate.signOut(v.w, v.r)
	return v.done("/sign-in", "")
}
