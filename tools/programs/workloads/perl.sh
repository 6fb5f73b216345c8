# shellcheck shell=sh
# Builds an index with hashes, closures, patterns and threads
records 60000 >input
under perl -Mthreads -MData::Dumper - <<'END'
open my $in, '<', 'input' or die;
my %index;
while (<$in>) { push @{$index{$2}}, {line => $1, value => $3} if /^(\d+) (\w+) (\d+)/ }
$Data::Dumper::Sortkeys = 1;
my @sizes = map { my $word = $_; sub { length Dumper $index{$word} } } sort keys %index;
my $total = 0;
$total += $_->() for @sizes;
print "$total\n";
undef @sizes;
print $_->join, "\n" for map { threads->create(sub { scalar keys %index }) } 1 .. 2;
END
