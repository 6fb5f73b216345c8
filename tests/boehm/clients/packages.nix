# Nix's uses of the collector: a fixed point of many attribute sets, with overlays and strings.
let
  inherit (builtins) foldl' genList listToAttrs attrValues hashString mapAttrs stringLength;
  name = i: "package-${toString i}";
  base = self: listToAttrs (genList (i: {
    name = name i;
    value = {
      version = i;
      inputs = if i < 2 then [ ] else map (d: self.${name (i / d)}.digest) [ 2 3 5 ];
      digest = hashString "sha256" (builtins.toJSON (removeAttrs self.${name i} [ "digest" ]));
    };
  }) 20000);
  overlay = previous: n: self:
    mapAttrs (_: package: package // { "flag-${toString n}" = genList (x: x * n) 8; }) (previous self);
  layered = foldl' overlay base (genList (n: n) 12);
  packages = layered packages;
in
foldl' (digest: package: hashString "md5" (digest + package.digest)) "" (attrValues packages)
