// Small pictures load as they come into view, one at a time, so that they hold up nothing else.

/** Images name theirs in `data-address`. `paused` may put the loading off until `resume`. */
export function thumbnails(root, paused = () => false) {
  const inView = new Set();
  let fetching = false;

  async function resume() {
    if (fetching || paused()) return;
    fetching = true;
    for (const image of inView) {
      inView.delete(image);
      observer.unobserve(image);
      image.src = image.dataset.address;
      await image.decode().catch(() => image.removeAttribute("src"));
    }
    fetching = false;
  }

  const observer = new IntersectionObserver(
    (entries) => {
      for (const { target, isIntersecting } of entries) inView[isIntersecting ? "add" : "delete"](target);
      resume();
    },
    { root, rootMargin: "200px" },
  );

  /** Call it when the images in `root` have been replaced. */
  function renew() {
    observer.disconnect();
    inView.clear();
    for (const image of root.querySelectorAll("img[data-address]")) observer.observe(image);
  }

  return { renew, resume };
}
