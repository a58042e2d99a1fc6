require "rack"
require "sinatra/base"

class Missing < StandardError; end
class Broken < StandardError; end

def look_up(how)
  shelf = {how:}
  raise({"missing" => Missing, "handled" => Broken}.fetch(how, KeyError), how) # @raise
end

class Shop < Sinatra::Base
  set :show_exceptions, false
  error(Missing) { [404, "missing"] }
  error(Broken) { [500, "sorry"] }
  get("/:how") { |how| look_up(how) }
end

bare = lambda do |env|
  look_up(env["PATH_INFO"].delete_prefix("/"))
rescue Missing
  [404, {}, []]
end

app = Rack::URLMap.new("/bare" => bare, "/shown" => Rack::ShowExceptions.new(bare), "/sinatra" => Shop)
Rack::Handler::WEBrick.run(app, Host: "127.0.0.1", Port: 0)
