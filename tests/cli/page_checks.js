// Added to the end of a report page: uses it as a reader would, and leaves a verdict in the page.
(() => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const texts = (selector) => all(selector).map((node) => node.textContent);
  const column = (number) => texts(`.site td:nth-child(${number})`);
  const click = (selector, text = "") =>
    all(selector).find((node) => node.textContent.startsWith(text)).click();
  const filter = (text) => {
    all("#filter")[0].value = text;
    all("#filter")[0].dispatchEvent(new Event("input"));
  };
  const expect = (actual, expected) => {
    if (JSON.stringify(actual) !== JSON.stringify(expected)) throw Error(JSON.stringify(actual));
  };
  const markup = "</script><img src=x><!--<script>";

  let verdict = "passed";
  try {
    expect(texts("nav button"), ["Lost: 296 bytes in 5 blocks", "Live: 5,064 bytes in 6 blocks"]);
    expect(texts("#flame button").slice(1), ["main", markup, "read_header", "libtill.so+0x1199"]);
    const widths = all("#flame button").map((frame) => frame.offsetWidth);
    expect(Math.round((296 * widths[2]) / widths[0]), 200);
    expect(all("img").length, 0);

    expect(column(1), ["200", "96"]);
    click("#by-blocks button");
    expect(column(2), ["3", "2"]);
    click("#by-blocks button");
    expect(column(2), ["2", "3"]);

    click("#flame button", "libtill");
    expect(column(1), ["96"]);
    click("#flame button", "all");
    filter("CAFÉ");
    expect(column(1), ["200"]);
    filter("absent");
    expect(all("#results")[0].hidden, true);
    filter("");

    click("#show-live");
    expect(texts(".path li"), [
      "global variable orders+16 in shop",
      "a block of 64 bytes (pointer at +8) from main shop.c:39",
      "a chain of 3 blocks, the last of 1,000 bytes from add_order shop.c:25",
    ]);
    click(".site", "5,000");
    expect(all(".details").length, 0);
    expect(performance.getEntriesByType("resource").length, 0);
  } catch (error) {
    verdict = error.stack;
  }
  document.body.replaceChildren(`verdict: ${verdict}`);
})();
