# shellcheck shell=sh
# JSON, fibers, threads and evaluated code
under ruby -rjson - <<'END'
rows = (1..40_000).to_h { |i| ["key#{i}" * 5, [i, "x" * (i % 200), {a: i}]] }
p JSON.parse(JSON.generate(rows)).size
texts = Enumerator.new { |out| 1000.times { |i| out << "a" * i } }
p 1000.times.sum { texts.next.size }
p 4.times.map { Thread.new { (1..20_000).map(&:to_s).sort.last } }.map(&:value)
p eval((1..2000).map { |i| "def f#{i} = #{i};" }.join + "f77")
END
