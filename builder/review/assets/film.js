// The X-ray: enlarging it, and moving it then.

const film = byId("film");
const isZoomed = () => document.body.classList.contains("zoomed");

/** `x` and `y` are the point to centre on, as shares of the image. */
function zoom(isOn, x = 0.5, y = 0.5) {
  document.body.classList.toggle("zoomed", isOn && Boolean(here().image));
  film.scrollTo(x * film.scrollWidth - film.clientWidth / 2, y * film.scrollHeight - film.clientHeight / 2);
  fitTexts();
}

let dragged = 0; // pixels, since the button went down

byId("image").onpointerdown = () => (dragged = 0);
byId("image").onpointermove = ({ buttons, pointerType, movementX, movementY }) => {
  if (!buttons || pointerType !== "mouse") return;
  dragged += Math.abs(movementX) + Math.abs(movementY);
  film.scrollBy(-movementX, -movementY);
};
byId("image").onclick = ({ target, offsetX, offsetY }) => {
  const scale = Math.min(target.width / target.naturalWidth, target.height / target.naturalHeight);
  const share = (offset, box, natural) => 0.5 + (offset - box / 2) / (natural * scale);
  const point = [share(offsetX, target.width, target.naturalWidth), share(offsetY, target.height, target.naturalHeight)];
  if (dragged < 5) zoom(!isZoomed(), ...point);
};
