-- Steps a world of entities made of small tables, strings and closures, replacing some each frame.
local count = math.ceil(20000 * tonumber(arg[1]))

local function vector(x, y)
    return { x = x, y = y }
end

local function spawn(id)
    local velocity = vector(id % 7 - 3, id % 5 - 2)
    local inventory = {}
    for slot = 1, id % 9 do
        inventory[slot] = "item" .. (id * slot) % 5003
    end
    return {
        name = "entity-" .. id,
        position = vector(id % 640, id % 480),
        inventory = inventory,
        move = function(from)
            return vector(from.x + velocity.x, from.y + velocity.y)
        end,
    }
end

local world, sum = {}, 0
for id = 1, count do
    world[id] = spawn(id)
end
for frame = 1, 14 do
    for id, entity in ipairs(world) do
        entity.position = entity.move(entity.position)
        if (id * 31 + frame) % 5 == 0 then
            local line = entity.name .. ": " .. table.concat(entity.inventory, ", ")
            sum = (sum * 31 + #line + entity.position.x) % 1000000007
            world[id] = spawn(id + frame * count)
        end
    end
end
print("checksum " .. sum)
