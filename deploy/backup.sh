#!/usr/bin/env bash
# Back up the store in $INFERENCE_EVENTS_DB together with its archive, or restore both.
# It needs sqlite3 or Postgres's client programs, and rclone if there is an archive.
set -euo pipefail
umask 077

fail() { echo "error: $1" >&2 && exit "${2:-1}"; }

[[ $# == 2 && $1 =~ ^(save|restore)$ ]] || fail "usage: backup.sh save|restore FOLDER" 2
[[ ${INFERENCE_EVENTS_DB:-} ]] || fail "Set INFERENCE_EVENTS_DB to the store." 2
folder=$(realpath -m -- "$2") db=${INFERENCE_EVENTS_DB#sqlite:///}

if [[ $db =~ ^postgres(ql)?://|^[a-z]+= ]]; then
    dump=store.dump
    ask() { psql --no-psqlrc --tuples-only --no-align --dbname "$db" --command "$1"; }
    is_there() { [[ $(ask "SELECT to_regclass('archive_state')") ]]; }
    save_store() { pg_dump --format custom --file "$dump" --dbname "$db"; }
    restore_store() { pg_restore --single-transaction --no-owner --dbname "$db" "$dump"; }
else
    dump=store.db db=$(realpath -m -- "$db")
    ask() { sqlite3 -init /dev/null -cmd ".timeout 60000" "$db" "$1"; }
    # A log that is left over would be played into the restored file.
    is_there() { [[ -e $db || -e $db-wal ]]; }
    save_store() { ask "VACUUM INTO '$dump'"; }
    restore_store() { cp -- "$dump" "$db.partial" && mv -- "$db.partial" "$db"; }
fi

# Debian's rclone fails on the AWS tools' name for this.
[[ ! ${AWS_CA_BUNDLE:-} ]] || export RCLONE_CA_CERT=$AWS_CA_BUNDLE
unset AWS_CA_BUNDLE

# The warehouse as rclone spells it, or nothing. rclone takes the keys that the AWS tools take.
warehouse() {
    local url endpoint
    url=$(ask "SELECT warehouse FROM archive_state")
    endpoint=$(ask "SELECT s3_endpoint FROM archive_state")
    case $url in
        s3://*) echo ":s3,env_auth${endpoint:+,provider=Other,endpoint=\"$endpoint\"}:${url#s3://}" ;;
        *) echo "${url#file://}" ;;
    esac
}

# Iceberg deletes a file only after a commit has dropped it, and each commit changes this.
archive_version() {
    if [[ $(warehouse) ]]; then ask "SELECT metadata_location FROM iceberg_tables ORDER BY 1"; fi
}

save() {
    is_there || fail "INFERENCE_EVENTS_DB names no store that can be reached."
    [[ ! -e $folder ]] || fail "$folder is there already. Give a new folder."
    [[ ! $(ask "SELECT catalog FROM archive_state") ]] ||
        fail "The archive is in a catalog of your own, which this script cannot back up."
    mkdir -p -- "$(dirname -- "$folder")"
    partial=$(mktemp -d -- "$folder.partial-XXXX")
    trap 'rm -rf -- "$partial"' EXIT
    cd "$partial"

    before=$(archive_version)
    save_store
    warehouse >warehouse.txt
    if [[ $before ]]; then
        rclone copy --quiet "$(<warehouse.txt)" warehouse || fail "The archive was not copied." 3
    fi
    [[ $(archive_version) == "$before" ]] ||
        fail "db archive or db prune changed the archive meanwhile. Try again when it has ended." 3

    sync --file-system .
    mv -- "$partial" "$folder"
    echo "Saved the store${before:+ and its archive} to $folder"
}

restore() {
    [[ -f $folder/$dump ]] || fail "$folder has no $dump. Give a backup of this kind of store."
    ! is_there || fail "INFERENCE_EVENTS_DB names a store. Move it away, or give an empty database."
    cd "$folder"
    place=$(<warehouse.txt)
    if [[ $place ]]; then
        rclone mkdir --quiet "$place"
        # Only what an earlier try has restored may be there.
        found=$(rclone check --quiet --size-only --missing-on-src - warehouse "$place" 2>/dev/null || :)
        [[ ! $found ]] || fail "$place has files that the backup lacks. Move it away first."
        rclone copy --quiet --immutable warehouse "$place"
    fi
    restore_store
    echo "Restored the store${place:+ and its archive. Run db archive once with --take-over}."
}

"$1"
