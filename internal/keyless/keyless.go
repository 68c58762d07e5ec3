// Package keyless names the parts of Redis 8's command set that a server
// without keys leaves out, so that they can be told apart from typos.
package keyless

import (
	"slices"
	"strings"
)

// NeedsKeys reports whether the lower-case command works on keys, scripts or
// their persistence. Commands of data-type modules, such as json.get, count.
func NeedsKeys(command string) bool {
	module, _, dotted := strings.Cut(command, ".")
	return slices.Contains(keyCommands, command) || dotted && slices.Contains(modules, module)
}

// Omits reports whether Redis has the lower-case command, or
// "command|subcommand", and this server has no need of it.
func Omits(name string) bool {
	command, _, _ := strings.Cut(name, "|")
	return NeedsKeys(command) || slices.Contains(otherCommands, command) || slices.Contains(otherCommands, name)
}

var modules = strings.Fields("bf cf cms ft json tdigest topk ts")

var keyCommands = strings.Fields(`
	append arcount ardel ardelrange arget argetrange argrep arinfo arinsert arlastitems arlen armget
	armset arnext arop arring arscan arseek arset bgrewriteaof bgsave bitcount bitfield bitfield_ro
	bitop bitpos blmove blmpop blpop brpop brpoplpush bzmpop bzpopmax bzpopmin copy dbsize decr decrby
	del delex digest dump eval eval_ro evalsha evalsha_ro exists expire expireat expiretime fcall
	fcall_ro flushall flushdb function geoadd geodist geohash geopos georadius georadius_ro
	georadiusbymember georadiusbymember_ro geosearch geosearchstore get getbit getdel getex getrange
	getset hdel hexists hexpire hexpireat hexpiretime hget hgetall hgetdel hgetex hincrby hincrbyfloat
	hkeys hlen hmget hmset hotkeys hpersist hpexpire hpexpireat hpexpiretime hpttl hrandfield hscan
	hset hsetex hsetnx hstrlen httl hvals incr incrby incrbyfloat increx keys lastsave lcs lindex
	linsert llen lmove lmpop lpop lpos lpush lpushx lrange lrem lset ltrim mget migrate move mset
	msetex msetnx object persist pexpire pexpireat pexpiretime pfadd pfcount pfdebug pfmerge pfselftest
	psetex pttl randomkey rename renamenx restore restore-asking rpop rpoplpush rpush rpushx sadd save
	scan scard script sdiff sdiffstore set setbit setex setnx setrange sinter sintercard sinterstore
	sismember smembers smismember smove sort sort_ro spop srandmember srem sscan strlen substr sunion
	sunionstore swapdb touch trimslots ttl type unlink unwatch vadd vcard vdim vemb vgetattr vinfo
	vismember vlinks vrandmember vrange vrem vsetattr vsim wait waitaof watch xack xackdel xadd
	xautoclaim xcfgset xclaim xdel xdelex xgroup xidmprecord xinfo xlen xnack xpending xrange xread
	xreadgroup xrevrange xsetid xtrim zadd zcard zcount zdiff zdiffstore zincrby zinter zintercard
	zinterstore zlexcount zmpop zmscore zpopmax zpopmin zrandmember zrange zrangebylex zrangebyscore
	zrangestore zrank zrem zremrangebylex zremrangebyrank zremrangebyscore zrevrange zrevrangebylex
	zrevrangebyscore zrevrank zscan zscore zunion zunionstore
`)

var otherCommands = strings.Fields(`
	debug failover latency lolwut memory module monitor psync replconf slowlog sync acl|dryrun acl|log
	client|caching client|getredir client|no-evict client|no-touch client|pause client|trackinginfo
	client|unblock client|unpause cluster|count-failure-reports cluster|flushslots cluster|links
	cluster|migration cluster|myshardid cluster|replicas cluster|saveconfig cluster|slaves
	cluster|slot-stats cluster|syncslots command|getkeysandflags command|list
`)
