# Crystal's uses of the collector: fibers whose stacks hold the only pointers, and finalizers.
require "json"

class Resource
  class_property finalized = 0

  def finalize
    Resource.finalized += 1
  end
end

results = Channel({Int32, Int64}).new
200.times do |seed|
  spawn do
    table = {} of String => Array(String)
    2000.times do |i|
      table["name-#{i * (seed + 1) % 101}"] = Array.new(i % 9) { |n| (n * i).to_s }
      Resource.new if i % 50 == 0
      Fiber.yield if i % 20 == 0
    end
    results.send({seed, JSON.parse(table.to_json).as_h.sum(0_i64) { |_, list| list.as_a.join.size }})
  end
end
puts Array.new(200) { results.receive }.sort
GC.collect
puts Resource.finalized > 7000
