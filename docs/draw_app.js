// Runs in the page for draw_app.py, and returns what is showing as SVG.
() => {
  const parts = [];
  const round = (number) => Math.round(number * 10) / 10;
  const escape = (text) => text.replace(/[&<>"]/g, (letter) => `&#${letter.charCodeAt(0)};`);
  const place = ({ x, y, width, height }) =>
    `x="${round(x)}" y="${round(y)}" width="${round(width)}" height="${round(height)}"`;
  const overlap = (a, b) =>
    a.right > b.left && a.left < b.right && a.bottom > b.top && a.top < b.bottom;

  function drawText(text, box, style, fitted) {
    const size = parseFloat(style.fontSize);
    const cased = style.textTransform === "uppercase" ? text.toUpperCase() : text;
    // The reader's fonts differ from ours, so each line is held to its measured width.
    const fit = fitted ? ` textLength="${round(box.width)}" lengthAdjust="spacingAndGlyphs"` : "";
    parts.push(
      `<text x="${round(box.x)}" y="${round(box.y + box.height / 2 + size * 0.35)}" ` +
        `fill="${style.color}" font-family="${escape(style.fontFamily)}" font-size="${size}" ` +
        `font-weight="${style.fontWeight}" font-style="${style.fontStyle}"${fit}>` +
        `${escape(cased)}</text>`,
    );
  }

  function drawLines(node, style, view) {
    const lines = new Map();
    for (const word of node.data.matchAll(/[^\s-]+-?|-/g)) {
      const span = new Range();
      span.setStart(node, word.index);
      span.setEnd(node, word.index + word[0].length);
      const { top } = span.getBoundingClientRect();
      if (lines.has(top)) lines.get(top).setEnd(node, span.endOffset);
      else lines.set(top, span);
    }
    for (const line of lines.values()) {
      const box = line.getBoundingClientRect();
      if (overlap(box, view)) drawText(line.toString(), box, style, true);
    }
  }

  function drawBox(box, style) {
    const filled = style.backgroundColor !== "rgba(0, 0, 0, 0)";
    const [top, bottom] = [style.borderTopWidth, style.borderBottomWidth].map(parseFloat);
    const edge = top ? style.borderTopColor : style.borderBottomColor;
    if (filled || (top && bottom)) {
      const radius = Math.min(parseFloat(style.borderTopLeftRadius), box.height / 2);
      const stroke = top && bottom ? edge : "none";
      const fill = filled ? style.backgroundColor : "none";
      parts.push(`<rect ${place(box)} rx="${radius}" fill="${fill}" stroke="${stroke}"/>`);
    }
    if (!top !== !bottom) {
      const y = round(top ? box.top : box.bottom);
      parts.push(`<path d="M${round(box.x)} ${y}H${round(box.right)}" stroke="${edge}"/>`);
    }
  }

  function drawPicture(node, box, style) {
    const copy = node.cloneNode(true);
    copy.querySelectorAll("title, style").forEach((extra) => extra.remove());
    for (const name of ["x", "y", "width", "height"]) copy.setAttribute(name, round(box[name]));
    copy.setAttribute("style", `color:${style.color};fill:${style.fill}`);
    parts.push(new XMLSerializer().serializeToString(copy));
  }

  function draw(node, view) {
    const style = getComputedStyle(node);
    if (style.display === "contents") return [...node.children].forEach((n) => draw(n, view));
    const box = node.getBoundingClientRect();
    const showing = node.checkVisibility({ visibilityProperty: true, opacityProperty: true });
    if (!showing || !overlap(box, view) || node.matches(".sr-only, .visually-hidden")) return;
    if (node instanceof SVGSVGElement) return drawPicture(node, box, style);
    drawBox(box, style);
    if (node instanceof HTMLInputElement) {
      const x = box.x + parseFloat(style.paddingLeft);
      return drawText(node.value, { x, y: box.y, height: box.height }, style, false);
    }
    const clips = style.overflowY !== "visible" && node.matches(".half *");
    if (clips) {
      const id = `clip${parts.length}`;
      parts.push(`<clipPath id="${id}"><rect ${place(box)}/></clipPath><g clip-path="url(#${id})">`);
    }
    for (const child of node.childNodes) {
      if (child instanceof Text) drawLines(child, style, clips ? box : view);
      else if (child instanceof Element) draw(child, clips ? box : view);
    }
    if (clips) parts.push("</g>");
  }

  const width = innerWidth;
  const height = Math.ceil(document.querySelector("#watch-board .story-card").getBoundingClientRect().bottom);
  const page = document.querySelector(".gradio-container");
  for (const child of page.children) draw(child, new DOMRect(0, 0, width, height));
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height + 8}" role="img">`,
    "<title>Lantern's web app: the agent's moves beside a map that draws itself</title>",
    `<rect width="100%" height="100%" rx="12" fill="${getComputedStyle(document.body).backgroundColor}"/>`,
    ...parts,
    "</svg>\n",
  ].join("\n");
}
