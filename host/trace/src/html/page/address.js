// The part of the page's address after `#`. It says what is on show, so that a link, a reload and Back work.

/** What is on show, as in `section=timeline&dispatch=20&row=8632&from=100&to=900`. @typedef {Record<string, string>} Place */

/** Browsers refuse a page that rewrites its address more than about ten times a second. */
const AMEND_MILLISECONDS = 120;

class Address {
  /** @param {() => Place} shown Gives what is on show now. @param {(place: Place, isNew: boolean) => void} show */
  constructor(shown, show) {
    this.shown = shown;
    this.show = show;
    /** The timer of an amendment that is not yet written, or 0. */
    this.timer = 0;
    /** Whether the page is being changed to match the address, and not by the reader. */
    this.isFollowing = false;
    window.addEventListener('popstate', () => this.follow());
  }

  /** Shows what the address says. */
  follow() {
    this.cancel();
    this.isFollowing = true;
    // An entry of the history that has a state was seen before, and the browser knows how far it was scrolled.
    this.show(Object.fromEntries(new URLSearchParams(location.hash.slice(1))), history.state === null);
    this.isFollowing = false;
    history.replaceState({}, '');
  }

  /** Makes a change that Back undoes. @param {() => void} change */
  go(change) {
    if (this.timer) this.write();
    history.pushState({}, '');
    change();
    this.write();
  }

  /** Notes a small change, such as a zoom, without a new entry in the history. */
  amend() {
    if (!this.isFollowing && !this.timer) this.timer = setTimeout(() => this.write(), AMEND_MILLISECONDS);
  }

  write() {
    this.cancel();
    history.replaceState({}, '', fragment(this.shown()));
  }

  cancel() {
    clearTimeout(this.timer);
    this.timer = 0;
  }
}

/** @param {Place} place */
const fragment = (place) => `#${new URLSearchParams(place)}`;

/** A number of an address, which anyone may have typed. NaN if it is absent or no number. @param {string | undefined} text */
const numberIn = (text) => (text && Number.isFinite(Number(text)) ? Number(text) : NaN);
