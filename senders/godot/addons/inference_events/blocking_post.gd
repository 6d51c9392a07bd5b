extends RefCounted
## A request that needs no frames, for when no more will come. It gives up at a deadline.

const BODY_SIZE_LIMIT := 1 << 20
const BUSY := [
	HTTPClient.STATUS_RESOLVING, HTTPClient.STATUS_CONNECTING, HTTPClient.STATUS_REQUESTING
]


## The body of an answer with status 200, or else nothing.
static func post(url: String, headers: Array, body: String, until_msec: int) -> PackedByteArray:
	var is_secure := url.to_lower().begins_with("https://")
	var address := url.get_slice("/", 2)
	var path := url.substr(url.find("//") + 2 + address.length())
	var port := 443 if is_secure else 80
	if address.rfind(":") > address.rfind("]"):
		port = address.substr(address.rfind(":") + 1).to_int()
		address = address.left(address.rfind(":"))
	var host := address.trim_prefix("[").trim_suffix("]")
	var client := HTTPClient.new()
	var answer := PackedByteArray()
	if not host or client.connect_to_host(host, port, TLSOptions.client() if is_secure else null):
		return answer
	_wait(client, until_msec)
	if client.get_status() != HTTPClient.STATUS_CONNECTED:
		return answer
	client.request(HTTPClient.METHOD_POST, path, headers, body)
	_wait(client, until_msec)
	while client.get_status() == HTTPClient.STATUS_BODY and client.get_response_code() == 200:
		answer.append_array(client.read_response_body_chunk())
		if Time.get_ticks_msec() >= until_msec or answer.size() > BODY_SIZE_LIMIT:
			break
		OS.delay_msec(1)
	return answer


static func _wait(client: HTTPClient, until_msec: int) -> void:
	while client.get_status() in BUSY and Time.get_ticks_msec() < until_msec:
		client.poll()
		OS.delay_msec(1)
